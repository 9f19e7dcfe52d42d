"""What the cache inspector shows: a request by section, against the one before it."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.chats.models import Chat
from chatapp.connections.models import Connection
from chatapp.usage import marks, tracing
from chatapp.usage.causes import HARMLESS
from chatapp.usage.estimates import guess_usage, price_of_guess
from chatapp.usage.marks import BLOCK, Mark, Overlap
from chatapp.usage.models import Call, Cause, Trace
from chatapp.usage.wording import Names, cause_in_words, expiry_in_words
from providers.types import ChatRequest

# How a stretch of a request stands to the previous one.
MATCHED, EXPIRED, RESENT, NEW, TAIL = "matched", "expired", "resent", "new", "tail"
# How a section's text today stands to what was sent.
CHANGED, GONE = "changed", "gone"
# Of a long run of matched sections, this many are listed at each end.
EDGE = 12


@dataclass(slots=True)
class Row:
    number: int
    name: str
    role: str
    tokens: int
    state: str
    text: str
    since: str = ""
    first_change: bool = False
    skipped_before: int = 0


class Run(NamedTuple):
    """Neighbouring blocks that are in one state and one section."""

    state: str
    name: str
    blocks: range


@dataclass(slots=True)
class Inspection:
    trace: Trace | None
    rows: list[Row]
    strip: list[Run] = field(default_factory=list)
    cause: str = ""
    expiry: str = ""
    first_change: str = ""

    @property
    def broke(self) -> bool:
        return self.trace is not None and self.trace.cause not in HARMLESS

    @property
    def wasted_blocks(self) -> int:
        return math.ceil(self.trace.wasted / BLOCK) if self.trace else 0


class Forecast(NamedTuple):
    trace: Trace
    sections: list[Mark]
    tokens: int
    cost: Decimal | None


def forecast(chat: Chat, connection: Connection, request: ChatRequest, *, stepped: bool, layout: str) -> Forecast:
    """How a request that has not been sent would fare, with a reply of typical length."""
    now = timezone.now()
    trace, sections = tracing.compare(chat.pk, connection, request, stepped=stepped, layout=layout, at=now)
    tokens, reply = round(trace.size / trace.ratio), guess_usage(request, warm=False).output or 0
    return Forecast(
        trace, sections, tokens, price_of_guess(connection, tokens, min(trace.predicted, tokens), reply, now)
    )


def inspect_call(user: User, call: Call, rebuilt: ChatRequest, *, everything: bool) -> Inspection:
    if trace := Trace.objects.select_related("call").filter(call=call).first():
        return inspect(user, trace, tracing.marks_in(trace), rebuilt, everything=everything)
    # The inspector was off, so there are only today's texts.
    sections = marks.marks_of(rebuilt)
    names = Names(user, [mark.label for mark in sections])
    ratio = marks.size_of(sections) / (call.prompt or guess_usage(rebuilt, warm=False).prompt or 1)
    return Inspection(None, _rows(sections, [""] * len(sections), ratio, rebuilt, names))


def inspect(user: User, trace: Trace, sent: list[Mark], today: ChatRequest, *, everything: bool) -> Inspection:
    previous = tracing.previous_of(trace)
    before = tracing.marks_in(previous) if previous else []
    shared = tracing.shared_start(previous, before, trace, sent) if previous else Overlap(0, 0, 0)
    known = {mark.digest for mark in before[shared.sections :]}
    states = [
        MATCHED
        if place < shared.sections
        else TAIL
        if place >= trace.stable
        else RESENT
        if mark.digest in known
        else NEW
        for place, mark in enumerate(sent)
    ]
    names = Names(user, [(trace.kind, trace.source), *(mark.label for mark in sent)])
    rows = _rows(sent, states, trace.ratio, today, names)
    inspection = Inspection(trace, rows, _strip(trace, sent, rows, shared))
    inspection.cause, inspection.expiry = cause_in_words(trace, names), expiry_in_words(trace)
    if trace.cause not in (Cause.NONE, Cause.FIRST) and shared.sections < len(rows):
        rows[shared.sections].first_change = True
        inspection.first_change = rows[shared.sections].name
    if not everything:
        inspection.rows = _shortened(rows)
    return inspection


def _rows(sent: Sequence[Mark], states: Sequence[str], ratio: float, today: ChatRequest, names: Names) -> list[Row]:
    current = list(zip(marks.marks_of(today), marks.sections_of(today), strict=True))
    by_digest = {mark.digest: section for mark, section in current}
    by_label = {mark.label: section for mark, section in current}
    rows = []
    for number, (mark, state) in enumerate(zip(sent, states, strict=True), 1):
        section = by_digest.get(mark.digest) or by_label.get(mark.label)
        since = "" if mark.digest in by_digest else CHANGED if section else GONE
        text = (
            section.text + "".join(f"{call.name}({call.arguments})" for call in section.tool_calls) if section else ""
        )
        name = names.heading(mark.kind, mark.source, mark.role)
        rows.append(Row(number, name, mark.role, round(mark.size / ratio), state, text, since))
    return rows


def _strip(trace: Trace, sent: Sequence[Mark], rows: Sequence[Row], shared: Overlap) -> list[Run]:
    ends = list(accumulate(mark.size for mark in sent))
    width = BLOCK * trace.ratio
    held = (trace.cacheable - trace.expired) * trace.ratio

    def describe(block: int) -> tuple[str, str]:
        start, end = block * width, min((block + 1) * width, ends[-1])
        # A block matches only as a whole. One that does not takes after the middle of its unmatched part.
        matches = end <= shared.size
        middle = (max(start, 0 if matches else shared.size) + end) / 2
        row = rows[min(bisect_right(ends, middle), len(rows) - 1)]
        if matches:
            return EXPIRED if trace.expired and end > held else MATCHED, row.name
        return row.state, row.name

    runs = []
    for (state, name), group in groupby(range(math.ceil(ends[-1] / width - 1e-9)), describe):
        blocks = list(group)
        runs.append(Run(state, name, range(blocks[0], blocks[-1] + 1)))
    return runs


def _shortened(rows: Sequence[Row]) -> list[Row]:
    """Leaves out the middle of each long run of sections in one state, but none that has changed since."""
    kept = []
    for _state, group in groupby(rows, lambda row: row.state):
        run = list(group)
        kept += [row for place, row in enumerate(run) if row.since or not EDGE <= place < len(run) - EDGE]
    for earlier, row in pairwise(kept):
        row.skipped_before = row.number - earlier.number - 1
    return kept
