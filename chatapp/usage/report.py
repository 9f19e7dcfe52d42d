"""How often each section broke the cache, and what that wasted."""

import math
from dataclasses import dataclass

from django.db.models import Aggregate, Case, Count, F, FloatField, QuerySet, Sum, TextField, Value, When

from chatapp.prompt.kinds import Kind
from chatapp.usage.marks import BLOCK
from chatapp.usage.models import Call, Cause, Trace, sealed
from chatapp.usage.totals import Totals, totals_of

EXPIRED = "expired"


@dataclass(frozen=True, slots=True)
class Waste:
    cause: str  # A Cause, or EXPIRED.
    kind: str
    source: str
    times: int
    tokens: int
    cost: float | None

    @property
    def blocks(self) -> int:
        return math.ceil(self.tokens / BLOCK)


@dataclass(frozen=True, slots=True)
class Report:
    totals: Totals
    pairs: int  # Requests that had one before them.
    intact: int
    wastes: list[Waste]  # The worst first.


def report_on(calls: QuerySet[Call]) -> Report:
    calls = calls.filter(~sealed(), prompt__gt=0, trace__isnull=False)
    pairs = Trace.objects.filter(call__in=calls).exclude(cause=Cause.FIRST)
    intact = (Cause.NONE, Cause.SWIPE)
    breaks = pairs.exclude(cause__in=intact).annotate(
        # Entries and prompts can be put right one by one. Messages and memories are only worth counting together.
        named=Case(When(kind__in=[Kind.LORE, Kind.PRESET], then="source"), default=Value(""), output_field=TextField())
    )
    wastes = [Waste(*row) for row in breaks.values_list("cause", "kind", "named").annotate(**_sums("resent"))]
    expiries = pairs.filter(expired__gt=0).aggregate(**_sums("expired"))
    if expiries["times"]:
        wastes.append(Waste(EXPIRED, "", "", **expiries))
    wastes.sort(key=lambda waste: (-waste.tokens, -waste.times, waste.cause))
    return Report(totals_of(calls), pairs.count(), pairs.filter(cause__in=intact).count(), wastes)


def _sums(tokens: str) -> dict[str, Aggregate]:
    cost = Sum(F(tokens) * F("loss_per_token"), output_field=FloatField())
    return {"times": Count("pk"), "tokens": Sum(tokens), "cost": cost}
