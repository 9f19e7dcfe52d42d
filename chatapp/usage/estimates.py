"""What a request is likely to cost, before the provider says."""

from datetime import datetime, timedelta
from decimal import Decimal

from django.utils import timezone

from chatapp.chats.models import Chat
from chatapp.connections.models import Connection
from chatapp.usage.models import Call, Purpose
from providers.types import ChatRequest, Usage

TYPICAL_REPLY = 300


def guess_tokens(text: str) -> int:
    """Aims at the middle, where the budget's count errs high. Four bytes a token holds roughly in every script."""
    return (len(text.encode(errors="replace")) + 3) // 4


def guess_usage(request: ChatRequest, *, warm: bool) -> Usage:
    sizes = [guess_tokens(section.text) for section in request.sections]
    # A warm cache holds everything up to the last reply.
    known = max((place for place, section in enumerate(request.sections) if section.role == "assistant"), default=0)
    output = min(TYPICAL_REPLY, request.reserve, int(request.sampling.get("max_tokens", TYPICAL_REPLY)))
    return Usage(prompt=sum(sizes), cached=sum(sizes[:known]) if warm else 0, output=output)


def price(connection: Connection, usage: Usage, at: datetime) -> Decimal | None:
    return Decimal(0) if connection.free else connection.price_of(usage, at)


def price_of_guess(connection: Connection, prompt: int, cached: int, output: int, at: datetime) -> Decimal | None:
    # What is not read from the cache is written to it, which some providers charge more for.
    return price(connection, Usage(prompt=prompt, cached=cached, written=prompt - cached, output=output), at)


def estimate(connection: Connection, request: ChatRequest, *, warm: bool) -> Decimal | None:
    """In US dollars, with a reply of typical length. None if the connection has no prices."""
    guess = guess_usage(request, warm=warm)
    return price_of_guess(connection, guess.prompt or 0, guess.cached or 0, guess.output or 0, timezone.now())


def is_warm(chat: Chat, connection: Connection) -> bool:
    """Whether the provider probably still holds this chat's prompt."""
    # These may have sent a few messages alone, which warms nothing.
    apart = (Purpose.EXTRACTION, Purpose.SUMMARY)
    newest = Call.objects.filter(chat=chat, prompt__gt=0).exclude(purpose__in=apart).order_by("-id")
    last = newest.values_list("connection_id", "model", "started").first()
    if last is None or last[:2] != (connection.pk, connection.model):
        return False
    return timezone.now() - last[2] < timedelta(seconds=connection.cache_lifetime)
