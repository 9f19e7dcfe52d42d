"""What the probe's counts say about a provider."""

import math
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from typing import Literal, Self

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel

from chatapp.connections.models import Connection
from chatapp.usage.estimates import TYPICAL_REPLY, price
from chatapp.usage.figures import dollars, percent
from chatapp.usage.models import Call
from chatapp.usage.probe.plan import GROWTH, GROWTH_TOKENS, LATE_SYSTEM, REPEAT
from providers.types import Usage

# The same for every provider, so that their prices can be compared.
TYPICAL_PROMPT = 16_000
TYPICAL_NEW = 400
# Less than this share of the earlier prompt is only a template's preamble, or the system message.
HIT = 0.45
# Counts that merely happen to be even are no sign of blocks.
SMALLEST_BLOCK = 8


class Reading(BaseModel):
    experiment: str
    prompt: int
    cached: int | None
    written: int | None
    cost: Decimal | None

    @classmethod
    def of(cls, experiment: str, call: Call) -> Self:
        return cls(
            experiment=experiment, prompt=call.prompt or 0, cached=call.cached, written=call.written, cost=call.cost
        )

    def reuses(self, earlier: "Reading") -> bool:
        return (self.cached or 0) >= HIT * earlier.prompt

    @property
    def label(self) -> str:
        labels = {REPEAT: _("The same twice"), GROWTH: _("A growing chat"), LATE_SYSTEM: _("A late system message")}
        return labels[self.experiment]


class Findings(BaseModel):
    at: datetime
    model: str
    free: bool
    readings: list[Reading]
    caching: Literal["prefixes", "identical", "nothing", "unreported"]
    block: int | None = None  # 1 if a hit can end anywhere; None if it is too large for the probe to see.
    late_system: Literal["kept", "lost", "refused", "untested"] = "untested"
    ordinary_turn: Reading
    typical_cost: Decimal | None = None
    typical_list_cost: Decimal | None = None

    @property
    def spent(self) -> Decimal | None:
        costs = [reading.cost for reading in self.readings]
        return None if None in costs else sum(filter(None, costs), Decimal(0))

    @property
    def in_words(self) -> list[tuple[str, str]]:
        caching = {
            "prefixes": _("Prefixes. A growing chat pays for each token once."),
            "identical": _("Only identical requests. A swipe is cheap, but every new turn pays in full."),
            "nothing": _("Nothing. Every turn pays for the whole prompt."),
            "unreported": _("Unknown. This provider does not say how many tokens were cached."),
        }
        late_system = {
            "kept": _("Keeps the cache."),
            "lost": _("Loses the cache. The ledger layout sends none."),
            "refused": _("Is refused. The ledger layout sends none."),
            "untested": _("Does not apply."),
        }
        return [
            (_("It caches"), caching[self.caching]),
            (_("Block size"), self._block_in_words()),
            (_("A late system message"), late_system[self.late_system]),
            (_("An ordinary turn, as measured"), self._turn_in_words()),
            (_("A typical turn"), self._price_in_words()),
        ]

    def _block_in_words(self) -> str:
        if self.caching != "prefixes":
            return _("Does not apply.")
        if self.block is None:
            return _("Larger than the %(tokens)d tokens by which the probe's chat grew.") % {
                "tokens": sum(GROWTH_TOKENS[:-1])
            }
        if self.block == 1:
            return _("No blocks: a hit can end at any token, or at the end of a message.")
        return _("%(tokens)d tokens.") % {"tokens": self.block}

    def _turn_in_words(self) -> str:
        turn = self.ordinary_turn
        share = None if turn.cached is None else turn.cached / max(turn.prompt, 1)
        figures = {"tokens": f"{turn.prompt:,}", "share": percent(share), "cost": dollars(turn.cost)}
        return _("%(tokens)s tokens, %(share)s cached, %(cost)s with a reply of a few words.") % figures

    def _price_in_words(self) -> str:
        if self.free:
            return _("Free.")
        if self.typical_cost is None:
            return _("Unknown. Enter the connection's prices to see it.")
        return _("%(cost)s for %(prompt)s tokens in and %(reply)d out, against %(list)s at list price.") % {
            "cost": dollars(self.typical_cost),
            "prompt": f"{TYPICAL_PROMPT:,}",
            "reply": TYPICAL_REPLY,
            "list": dollars(self.typical_list_cost),
        }


def conclude(connection: Connection, readings: list[Reading], *, late_system_refused: bool) -> Findings:
    repeat, growth, late = ([r for r in readings if r.experiment == name] for name in (REPEAT, GROWTH, LATE_SYSTEM))
    # Hits are best effort, so one miss proves nothing.
    hits = [(earlier, later) for earlier, later in pairwise(growth) if later.reuses(earlier)]
    findings = Findings(
        at=timezone.now(),
        model=connection.model,
        free=connection.free,
        readings=readings,
        caching="nothing",
        ordinary_turn=growth[-1],
    )
    cached = 0
    if hits:
        findings.caching = "prefixes"
        counts = {later.cached or 0 for _earlier, later in hits}
        if len(counts) > 1:
            block = math.gcd(*counts)
            findings.block = block if block >= SMALLEST_BLOCK else 1
        if len(late) == 2:
            findings.late_system = "kept" if late[1].reuses(late[0]) else "lost"
        missed_again = sum(max(0, earlier.prompt - (later.cached or 0)) for earlier, later in hits) // len(hits)
        cached = TYPICAL_PROMPT - TYPICAL_NEW - missed_again
    elif repeat[1].reuses(repeat[0]):
        findings.caching = "identical"
    elif all(reading.cached is None for reading in readings):
        findings.caching = "unreported"
    if late_system_refused:
        findings.late_system = "refused"

    written = TYPICAL_PROMPT - cached if any(reading.written for reading in growth) else 0
    typical, now = Usage(TYPICAL_PROMPT, cached, written, TYPICAL_REPLY), findings.at
    findings.typical_cost = price(connection, typical, now)
    findings.typical_list_cost = price(connection, Usage(TYPICAL_PROMPT, 0, 0, TYPICAL_REPLY), now)
    return findings
