"""Sums of the request log."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, FloatField, Q, QuerySet, Sum

from chatapp.accounts.models import User
from chatapp.usage.models import Call

# In the order of Totals. Every column is in the index `call_totals`.
SUMS = {
    "calls": Count("*"),
    "priced": Count("cost"),
    "guessed": Count("estimated", filter=Q(estimated=True)),
    "total_cost": Sum("cost", output_field=FloatField()),
    "total_saved": Sum("saved", output_field=FloatField()),
    "total_prompt": Sum("prompt"),
    "measured": Sum("prompt", filter=Q(cached__isnull=False)),
    "total_cached": Sum("cached"),
    "total_output": Sum("output"),
}


@dataclass(slots=True)
class Totals:
    calls: int = 0
    priced: int = 0
    estimated: int = 0
    spent: float = 0
    saved: float = 0
    prompt: int = 0
    measured: int = 0  # The prompt tokens of calls whose provider said how many were cached.
    cached: int = 0
    output: int = 0

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]]) -> "Totals":
        return cls(*(sum(filter(None, column)) for column in zip(*rows, strict=True)))

    @property
    def cost(self) -> float | None:
        return self.spent if self.priced or not self.calls else None

    @property
    def unpriced(self) -> int:
        return self.calls - self.priced

    @property
    def hit_rate(self) -> float | None:
        return self.cached / self.measured if self.measured else None


@dataclass(slots=True)
class Period:
    whole: Totals
    days: dict[date, Totals]  # Every day, idle ones too.
    characters: dict[int | None, Totals] = field(default_factory=dict)
    purposes: dict[str, Totals] = field(default_factory=dict)


def totals_of(calls: QuerySet[Call]) -> Totals:
    return Totals.of([list(calls.aggregate(**SUMS).values())])


def period_of(user: User, first: date, last: date) -> Period:
    # Days after `last` exist if the user has moved to a time zone further west.
    calls = Call.objects.filter(user=user, day__gte=first)
    days, characters, purposes = defaultdict(list), defaultdict(list), defaultdict(list)
    for day, character, purpose, *sums in calls.values_list("day", "character", "purpose").annotate(**SUMS):
        days[min(day, last)].append(sums)
        characters[character].append(sums)
        purposes[purpose].append(sums)
    every_day = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
    return Period(
        whole=Totals.of([sums for rows in purposes.values() for sums in rows]),
        days={day: Totals.of(days.get(day, [])) for day in every_day},
        characters=_dearest_first(characters),
        purposes=_dearest_first(purposes),
    )


def _dearest_first(groups: dict[Any, list[Any]]) -> dict[Any, Totals]:
    totals = {key: Totals.of(rows) for key, rows in groups.items()}
    return dict(sorted(totals.items(), key=lambda item: (-item[1].spent, -item[1].prompt)))
