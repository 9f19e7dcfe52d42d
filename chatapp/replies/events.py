"""Tells every open tab of a chat what happened. The database is the truth, so a lost event loses nothing."""

import logging
from collections.abc import Sequence
from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction

logger = logging.getLogger(__name__)


def group(chat_id: int) -> str:
    return f"chat.{chat_id}"


async def publish(chat_id: int, event: dict[str, Any]) -> None:
    layer = get_channel_layer()
    assert layer is not None
    try:
        await layer.group_send(group(chat_id), event)
    except Exception as error:
        # A reply must outlive a broker that is down.
        logger.warning("An event could not be sent to open tabs: %r", error)


async def publish_change(chat_id: int, message_ids: Sequence[int] = ()) -> None:
    """No ids means that the path changed."""
    await publish(chat_id, {"type": "chat.changed", "messages": list(message_ids)})


def announce(chat_id: int, message_ids: Sequence[int] = ()) -> None:
    """The same from synchronous code, once its transaction has committed."""
    transaction.on_commit(lambda: async_to_sync(publish_change)(chat_id, message_ids))
