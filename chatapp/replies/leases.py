"""A live reply holds a lease that its process renews. When that lapses, the process is taken for dead."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from django.db.models import QuerySet
from django.utils import timezone

from chatapp.chats.models import Chat, Message, Status
from chatapp.replies.events import announce

LENGTH = timedelta(seconds=10)


def fresh() -> dict[str, Any]:
    """The fields that make a reply live."""
    return {"status": Status.LIVE, "lease": uuid4(), "lease_until": renewed(), "stop_requested": False, "error": ""}


def renewed() -> datetime:
    return timezone.now() + LENGTH


def interrupt_lapsed(chat: Chat | None = None, *, sparing: Collection[int] = ()) -> int:
    lapsed = Message.objects.filter(lease_until__lt=timezone.now()).exclude(pk__in=sparing)
    return interrupt(lapsed.filter(chat=chat) if chat else lapsed)


def interrupt(replies: QuerySet[Message]) -> int:
    """They keep their text, and can be continued."""
    live = replies.filter(status=Status.LIVE)
    found = list(live.values_list("pk", "chat_id"))
    if found:
        live.update(status=Status.INTERRUPTED, lease=None, lease_until=None)
    for pk, chat_id in found:
        announce(chat_id, [pk])
    return len(found)
