"""The cache inspector's records. They only observe: nothing that builds a request reads them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import QuerySet

from chatapp.connections.models import Connection
from chatapp.prompt.kinds import Kind
from chatapp.usage import marks
from chatapp.usage.causes import CONDITIONS, Finding, explain_change
from chatapp.usage.estimates import guess_usage, price_of_guess
from chatapp.usage.marks import BLOCK, Mark, Overlap
from chatapp.usage.models import Call, Cause, Trace
from providers.types import ChatRequest

if TYPE_CHECKING:
    from providers.profile import Profile

# A cache marker finds an entry that an earlier one wrote at most this many messages back.
LOOK_BACK = 20


def record(call: Call, request: ChatRequest, *, stepped: bool, layout: str) -> Trace | None:
    if call.chat_id is None or call.connection is None:
        return None
    trace, sections = compare(call.chat_id, call.connection, request, stepped=stepped, layout=layout, at=call.started)
    trace.call, trace.marks = call, sections
    if call.cached is not None or not call.estimated:
        _settle(trace, call)
    with transaction.atomic():
        if not Call.objects.filter(pk=call.pk).exists():  # The account was deleted.
            return None
        newest = Trace.objects.select_for_update().filter(chat_hash=trace.chat_hash).order_by("id").last()
        # One whole list for as many traces as it has sections adds one section a turn.
        if newest and newest.since_whole < len(newest.marks):
            trace.since_whole = newest.since_whole + 1
            newest.marks, newest.whole = marks.to_delta(marks.from_delta(newest.marks, []), sections), False
            newest.save(update_fields=["marks", "whole"])
        trace.save()
    return trace


def compare(
    chat_id: int, connection: Connection, request: ChatRequest, *, stepped: bool, layout: str, at: datetime
) -> tuple[Trace, list[Mark]]:
    """An unsaved trace of the request, for the record or for a preview."""
    after = marks.marks_of(request)
    conditions = (connection.pk, connection.model, request.thinking, [tool.name for tool in request.tools], layout)
    trace = Trace(
        chat_hash=marks.chat_hash(chat_id),
        layout=layout,
        conditions=[marks.fingerprint(str(condition))[:8] for condition in conditions],
        stable=len(list(takewhile(lambda section: section.stable, marks.sections_of(request)))),
        size=marks.size_of(after),
        cause=Cause.FIRST,
    )
    previous = _answered(trace.chat_hash).last()
    trace.ratio = previous.ratio if previous else trace.size / (guess_usage(request, warm=False).prompt or 1)
    if previous:
        before = marks_in(previous)
        shared = shared_start(previous, before, trace, after)
        trace.cause, trace.kind, trace.source = _find(chat_id, previous, before, trace, after, shared, stepped)
        trace.resent = round(shared.resent / previous.ratio)
        trace.matched = round(shared.size / previous.ratio)
        grew = trace.cause == Cause.NONE
        trace.cacheable = _cacheable(connection.profile, previous, before, after, shared, grew=grew)
        warm = at - previous.call.started < timedelta(seconds=connection.cache_lifetime)
        trace.predicted = trace.cacheable if warm else 0
        trace.expired = trace.cacheable - trace.predicted
    # Priced over a whole prompt, since some rates depend on its size.
    prompt = max(1, round(trace.size / trace.ratio))
    missed, hit = (price_of_guess(connection, prompt, cached, 0, at) for cached in (0, prompt))
    trace.loss_per_token = None if missed is None or hit is None else float(missed - hit) / prompt
    return trace, after


def _settle(trace: Trace, call: Call) -> None:
    """Corrects the trace by the provider's counts."""
    if not call.prompt:
        return
    trace.ratio = trace.size / call.prompt
    if call.cached is not None:
        short = trace.cacheable - call.cached
        # Providers round in ways that they do not publish, so a small shortfall is no expiry.
        lost = short > max(2 * BLOCK, trace.cacheable // 5) or (call.cached == 0 and short >= BLOCK)
        paid = call.prompt - call.cached
        trace.expired = min(short, paid) if lost else 0
        trace.resent = min(trace.resent, paid - trace.expired)


def previous_of(trace: Trace) -> Trace | None:
    earlier = _answered(trace.chat_hash)
    return (earlier.filter(pk__lt=trace.pk) if trace.pk else earlier).last()


def marks_in(trace: Trace) -> list[Mark]:
    if trace.whole:
        return marks.from_delta(trace.marks, [])
    later = Trace.objects.filter(chat_hash=trace.chat_hash, pk__gte=trace.pk).order_by("id")
    deltas = []
    for delta, whole in later.values_list("marks", "whole").iterator(100):
        deltas.append(delta)
        if whole:
            break
    sections: list[Mark] = []
    for delta in reversed(deltas):
        sections = marks.from_delta(delta, sections)
    return sections


def shared_start(previous: Trace, before: Sequence[Mark], trace: Trace, after: Sequence[Mark]) -> Overlap:
    if _changed_condition(previous, trace) in (None, Cause.LAYOUT):
        return marks.overlap(before, after)
    known = {mark.digest for mark in before}
    return Overlap(0, 0, marks.size_of([mark for mark in after if mark.digest in known]))


def _answered(chat_hash: str) -> QuerySet[Trace]:
    """A request that the provider turned away left nothing in its cache."""
    return Trace.objects.filter(chat_hash=chat_hash, call__prompt__gt=0).select_related("call").order_by("id")


def _changed_condition(previous: Trace, trace: Trace) -> Cause | None:
    pairs = zip(CONDITIONS, previous.conditions, trace.conditions, strict=False)
    return next((cause for cause, old, new in pairs if old != new), None)


def _find(
    chat_id: int,
    previous: Trace,
    before: Sequence[Mark],
    trace: Trace,
    after: Sequence[Mark],
    shared: Overlap,
    stepped: bool,
) -> Finding:
    if cause := _changed_condition(previous, trace):
        return Finding(cause)
    rest = after[shared.sections :]
    finding = explain_change(
        chat_id,
        before[shared.sections :],
        rest,
        stable=previous.stable - shared.sections,
        stepped=stepped,
        as_authored=trace.layout == "authored",
    )
    # The prompt held, but the reply to it is part of the promise too.
    if finding.cause == Cause.NONE and previous.call.answer and rest[0].kind != Kind.TOOL_CALL:
        reply = rest[0]
        if reply.label != (Kind.MESSAGE, str(previous.call.message_id)):
            return Finding(Cause.BRANCH if reply.role == "assistant" else Cause.REPLY, Kind.MESSAGE, reply.source)
        if reply.digest != previous.call.answer:
            return Finding(Cause.REPLY, *reply.label)
    return finding


def _cacheable(
    profile: "Profile", previous: Trace, before: Sequence[Mark], after: Sequence[Mark], shared: Overlap, *, grew: bool
) -> int:
    """How many tokens of the shared start the provider's documented rules let it read from its cache."""
    rules, size = profile.cache, shared.size
    if rules.kind == "markers":
        size = _last_marker(before[: previous.stable], after, shared.sections, replies=profile.marks_replies)
    tokens = round(size / previous.ratio)
    if rules.holds_reply and grew and previous.call.answer and not previous.call.thinking:
        tokens += previous.call.output or 0
    return tokens - tokens % rules.granularity if tokens >= rules.minimum else 0


def _last_marker(stable: Sequence[Mark], after: Sequence[Mark], shared: int, *, replies: bool) -> int:
    """Markers have been at the end of the head, and at the end of each message in its turn."""
    ends = [
        place
        for place in range(1, min(shared, len(stable)) + 1)
        if (replies or stable[place - 1].role != "assistant")
        and (place == len(stable) or stable[place].role != stable[place - 1].role)
    ]
    if not ends:
        return 0
    distance = sum(one.role != other.role for one, other in pairwise(after[ends[-1] :]))
    return marks.size_of(stable[: ends[-1] if distance <= LOOK_BACK else ends[0]])
