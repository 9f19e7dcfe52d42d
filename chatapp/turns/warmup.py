"""Does the slow part of a first message while the person is still reading."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from dataclasses import replace
from functools import partial

from channels.db import database_sync_to_async
from django.http import Http404

from chatapp.chats.access import access_chat
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Status
from chatapp.connections import calling
from chatapp.connections.models import Connection
from chatapp.lore import meaning
from chatapp.macros.bounds import MacroLimit
from chatapp.memories import recall
from chatapp.site.rates import RateLimit
from chatapp.turns.planning import preview
from chatapp.turns.setup import load_setup
from chatapp.usage.asking import ask
from chatapp.usage.estimates import is_warm
from chatapp.usage.models import Purpose
from providers.types import ChatRequest, ProviderError

# The tab is drawn first.
DELAY_SECONDS = 0.2

logger = logging.getLogger(__name__)
warming: dict[int, asyncio.Task[None]] = {}
# A tab that reloads or reconnects finds everything still warm.
_recently = RateLimit(1)
# One at a time, and not on the thread that sends wait for: indexing a long chat takes seconds.
_aside = partial(database_sync_to_async, thread_sensitive=False, executor=ThreadPoolExecutor(1, "warm-up"))


async def chat_opened(chat: Chat) -> None:
    """Returns at once."""
    if chat.pk not in warming and _recently.allows((chat.pk, chat.created)):
        task = warming[chat.pk] = asyncio.create_task(_warm(chat), context=Context())
        task.add_done_callback(lambda _task: warming.pop(chat.pk))


async def _warm(chat: Chat) -> None:
    await asyncio.sleep(DELAY_SECONDS)
    try:
        chat, connection = await _aside(_prepare_search)(chat)
        await calling.refresh(connection)
        if request := await _aside(_rehearse)(chat):
            await ask(chat.owner, connection, request, purpose=Purpose.WARMING, chat=chat)
    except (Http404, Refused, MacroLimit, ProviderError):
        # The first real message meets the same trouble, and shows it.
        pass
    except Exception:
        logger.exception("Chat %d could not be warmed.", chat.pk)


def _prepare_search(chat: Chat) -> tuple[Chat, Connection]:
    setup = load_setup(access_chat(chat.owner, chat.pk))
    meaning.prepare(setup)
    recall.prepare(setup)
    return setup.chat, setup.require_connection()


def _rehearse(chat: Chat) -> ChatRequest | None:
    """Fills this process's caches. Returns the request that would fill the model's, if that costs nothing."""
    if chat.messages.filter(status=Status.LIVE).exists():
        return None
    plan = preview(chat, "Hello.")
    connection = plan.ledger.setup.require_connection()
    if not connection.free or is_warm(chat, connection):
        return None
    return replace(plan.request, sampling={"max_tokens": 1})
