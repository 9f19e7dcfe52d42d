"""The request log: a row for every call to a model, whatever its purpose."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal

from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.chats.models import Chat, Message
from chatapp.connections.models import Connection
from chatapp.usage import tracing
from chatapp.usage.estimates import guess_tokens, guess_usage, price, price_of_guess
from chatapp.usage.limits import check_limits, today
from chatapp.usage.marks import fingerprint
from chatapp.usage.models import Call, sealed
from providers.types import ChatRequest, Problem, Usage

STOPPED = "stopped"
# The provider turned these away without reading the prompt.
UNBILLED = {Problem.BAD_KEY, Problem.NO_MONEY, Problem.BUSY, Problem.TOO_LONG, Problem.UNREACHABLE, Problem.REFUSED}


def open_call(
    user: User,
    connection: Connection,
    request: ChatRequest,
    *,
    purpose: str,
    chat: Chat | None = None,
    message: Message | None = None,
) -> Call:
    """Writes the row with an estimate, which stands if the process dies. Past a limit, raises ProviderError."""
    guess, now = guess_usage(request, warm=False), timezone.now()
    cost = price_of_guess(connection, guess.prompt or 0, 0, guess.output or 0, now)
    if not connection.free:
        check_limits(user, connection, priced=cost is not None)
    return Call.objects.create(
        user=user,
        purpose=purpose,
        started=now,
        day=today(user),
        connection=connection,
        provider=connection.provider,
        model=connection.model,
        free=connection.free,
        character_id=chat.character_id if chat else None,
        chat=chat,
        message=message,
        prompt=guess.prompt,
        output=guess.output,
        cost=cost,
    )


def close_call(
    call: Call, usage: Usage | None, *, problem: str | None = None, text: str = "", thinking: str = ""
) -> None:
    """Records how a call ended: `problem` is a Problem or STOPPED; `text` and `thinking` are what the model wrote."""
    usage, written = usage or Usage(), guess_tokens(thinking + text)
    if problem in UNBILLED and not written and usage.prompt is None:
        usage = Usage(prompt=0, output=0, cost=Decimal(0))
    prompt = (call.prompt or 0) if usage.prompt is None else usage.prompt
    output = written if usage.output is None else usage.output
    if problem and usage.cost is None and written > 2 * output:
        # A stream that broke off has often reported only the count that it opened with.
        output = written
    counted = replace(usage, prompt=prompt, output=output, cached=usage.cached and min(usage.cached, prompt))

    cost, saved = usage.cost, Decimal(0)
    if connection := call.connection:
        listed = price(connection, replace(counted, cost=None), call.started)
        uncached = price(connection, Usage(prompt=prompt, cached=0, written=0, output=output), call.started)
        if cost is None or connection.free:
            cost = listed
        if listed is not None and uncached is not None:
            saved = uncached - listed
    changes = {
        "ended": timezone.now(),
        "problem": problem or "",
        "prompt": prompt,
        "cached": counted.cached,
        "written": usage.written,
        "output": output,
        "thinking": usage.thinking,
        "cost": cost,
        "saved": saved,
        "estimated": (prompt, output) != (usage.prompt, usage.output),
        "answer": fingerprint(text.strip()) if text.strip() else "",
    }
    # Not `save`: the chat, the connection or the account may have been deleted while the call ran.
    Call.objects.filter(pk=call.pk).update(**changes)
    for name, value in changes.items():
        setattr(call, name, value)


def observe(call: Call, request: ChatRequest, *, stepped: bool, layout: str) -> None:
    """Records for the inspector how a closed call's request differs from the chat's previous one."""
    trace = tracing.record(call, request, stepped=stepped, layout=layout)
    if not (trace and trace.predicted and call.connection and call.prompt and call.estimated and call.cached is None):
        return
    # People often stop a reply. Counting each such prompt as uncached would overstate their bill many times over.
    if Call.objects.filter(chat=call.chat_id, connection=call.connection, cached__gt=0).exists():
        prompt = round(trace.size / trace.ratio)
        cost = price_of_guess(call.connection, prompt, min(trace.predicted, prompt), call.output or 0, call.started)
        Call.objects.filter(pk=call.pk).update(prompt=prompt, cost=cost)


@dataclass(frozen=True, slots=True)
class CallSummary:
    """All the calls behind one reply: retries, tool rounds and continuations."""

    message_id: int
    chat_id: int
    sealed: bool  # It is part of a blind comparison, so its figures must not be shown.
    calls: int
    prompt: int
    cached: int | None
    output: int
    cost: Decimal | None
    free: bool
    estimated: bool

    @property
    def cached_share(self) -> float | None:
        return self.cached / self.prompt if self.prompt and self.cached is not None else None


def calls_for(messages: Iterable[Message]) -> dict[int, CallSummary]:
    """By message id, in one query. A reply that is still being written, or that cost nothing, has no summary."""
    finished = {message.pk: message.chat_id for message in messages if message.status != "live"}
    rows = (
        Call.objects.filter(message__in=finished)
        .annotate(sealed=sealed())
        .values_list(
            "message_id", "chat_id", "sealed", "prompt", "cached", "output", "cost", "free", "estimated", named=True
        )
    )
    by_message = defaultdict(list)
    for row in rows:
        if row.prompt and row.chat_id == finished[row.message_id]:
            by_message[row.message_id].append(row)
    return {
        message_id: CallSummary(
            message_id,
            chat_id=finished[message_id],
            sealed=any(call.sealed for call in calls),
            calls=len(calls),
            prompt=sum(call.prompt or 0 for call in calls),
            cached=None if all(call.cached is None for call in calls) else sum(call.cached or 0 for call in calls),
            output=sum(call.output or 0 for call in calls),
            cost=None if any(call.cost is None for call in calls) else Decimal(sum(call.cost or 0 for call in calls)),
            free=all(call.free for call in calls),
            estimated=any(call.estimated for call in calls),
        )
        for message_id, calls in by_message.items()
    }
