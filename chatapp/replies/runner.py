"""Writes a reply: an asyncio task of the web process, tied to no socket."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import aclosing
from contextvars import Context
from functools import partial

from channels.db import database_sync_to_async
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from chatapp.chats import actions
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Message, Status
from chatapp.chats.typed_text import storable
from chatapp.connections import calling
from chatapp.macros.bounds import MacroLimit
from chatapp.replies import keeper, records
from chatapp.replies.events import publish, publish_change
from chatapp.replies.live import LiveReply
from chatapp.replies.records import Attempt
from chatapp.site.limits import MESSAGE_CHARACTERS
from chatapp.site.patience import until_saved
from chatapp.turns.tool_rounds import MOST_ROUNDS
from chatapp.usage.calls import STOPPED
from providers.types import Finished, Problem, ProviderError, TextDelta, ThinkingDelta, UsageReport

SHUTDOWN_SECONDS = 5

logger = logging.getLogger(__name__)


async def start(reply: Message, *, steer: str = "", layout: str | None = None) -> asyncio.Task[None]:
    """Begins writing a reply that an action has made live. The task ends when the reply is saved."""
    live = LiveReply(reply.pk, reply.chat_id, reply.lease, reply.text, reply.thinking)
    live.saved = live.shown = live.lengths
    writer = _Writer(live, steer, layout, translation.get_language())
    # In a context of its own, or its database work would run on a thread that ends with the request.
    Context().run(keeper.keep, live)
    live.task = asyncio.create_task(writer.write(), context=Context())
    live.task.add_done_callback(lambda _task: keeper.drop(live))
    return live.task


async def stop(chat: Chat) -> None:
    here = [live for live in keeper.in_flight if live.chat_id == chat.pk]
    for live in here:
        live.halt(Status.STOPPED)
    if not here:
        await database_sync_to_async(actions.request_stop)(chat)


async def shutdown() -> None:
    if replies := list(keeper.in_flight):
        for live in replies:
            live.halt(Status.INTERRUPTED)
        await asyncio.wait([live.task for live in replies], timeout=SHUTDOWN_SECONDS)


class _Writer:
    def __init__(self, live: LiveReply, steer: str, layout: str | None, language: str | None) -> None:
        self.live, self.steer, self.layout, self.language = live, steer, layout, language
        self.attempt: Attempt | None = None

    async def write(self) -> None:
        translation.activate(self.language or settings.LANGUAGE_CODE)
        live, error = self.live, ""
        try:
            status = await self._converse()
        except (ProviderError, Refused, MacroLimit) as failure:
            status, error = Status.FAILED, str(failure)
        except Message.DoesNotExist:
            return
        except Exception:
            logger.exception("Reply %d failed.", live.pk)
            status, error = Status.FAILED, _("Longtale could not finish this reply; its log says why. Try again.")
        await self._until_saved(partial(records.finish, live, self.attempt, status, storable(error)))
        keeper.drop(live)
        await publish_change(live.chat_id, [live.pk])

    async def _converse(self) -> Status:
        """Calls the model until it has answered: again after each tool round, and once more if it finds no room."""
        live, overflowed, has_retried = self.live, False, False
        before = len(live.text)
        while not live.halted_as:
            begin = partial(records.begin, live, steer=self.steer, layout=self.layout, overflowed=overflowed)
            attempt = self.attempt = await database_sync_to_async(begin)()
            overflowed = False
            try:
                finished = await self._call(attempt)
            except ProviderError as error:
                if error.problem is not Problem.TOO_LONG or has_retried or len(live.text) > before:
                    raise
                overflowed = has_retried = True
                continue
            if finished is None:
                break
            if finished.tool_calls and attempt.plan.request.tools and len(attempt.reply.tool_rounds) < MOST_ROUNDS:
                await database_sync_to_async(records.add_tool_round)(live, attempt, finished)
                await publish_change(live.chat_id, [live.pk])
            elif not live.text[before:].strip():
                raise Refused(_silence(finished))
            else:
                return Status.CUT_OFF if finished.reason == "length" else Status.DONE
        assert live.halted_as is not None
        return live.halted_as

    async def _call(self, attempt: Attempt) -> Finished | None:
        """None if the reply was halted."""
        live, (text_from, thinking_from) = self.live, self.live.lengths
        finished, failure = None, None
        try:
            async with asyncio.timeout(0 if live.halted_as else None) as live.reading:
                finished = await self._read(attempt)
        except TimeoutError:
            if not live.halted_as:
                raise
        except ProviderError as error:
            failure = error
            raise
        finally:
            live.reading = None
            problem = failure.problem if failure else None if finished else STOPPED
            written = {"text": live.text[text_from:], "thinking": live.thinking[thinking_from:]}
            await self._until_saved(partial(records.close, attempt, **written, problem=problem, error=failure))
        return finished

    async def _read(self, attempt: Attempt) -> Finished:
        live, is_first = self.live, True
        async with aclosing(calling.stream(attempt.connection, attempt.plan.request)) as events:
            async for event in events:
                match event:
                    case TextDelta():
                        live.text += storable(event.text)
                    case ThinkingDelta():
                        live.thinking += storable(event.text)
                    case UsageReport():
                        attempt.usage = event.usage
                        continue
                    case Finished():
                        return event
                if is_first:
                    is_first = False
                    await publish(live.chat_id, live.frame())
                if max(live.lengths) >= MESSAGE_CHARACTERS:
                    return Finished("length")
        raise ProviderError(Problem.CUT_OFF, _("The provider ended the reply early. Try again."))

    async def _until_saved(self, save: Callable[[], None]) -> None:
        await until_saved(save, on_failure=self._report_unsaved)

    async def _report_unsaved(self) -> None:
        words = _("The reply cannot be saved just now: the database is down or the disk is full. Still trying.")
        await publish(self.live.chat_id, {"type": "chat.trouble", "text": words})


def _silence(finished: Finished) -> str:
    if finished.reason == "length":
        return _("The model used up its output limit before it answered. Raise the limit, or turn thinking off.")
    if finished.tool_calls:
        return _("The model kept searching and never answered. Try again, or turn off “Look things up”.")
    return _("The model answered with nothing. Try again.")
