"""The socket of an open chat."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

import orjson
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.http import Http404
from django.utils.translation import gettext as _
from pydantic import ValidationError

from chatapp.accounts.models import User
from chatapp.chats.access import access_chat
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Message
from chatapp.reading import commands
from chatapp.reading.drawing import Drawing, Move
from chatapp.reading.transcript import Transcript
from chatapp.replies import drafts, events, runner
from chatapp.turns import warmup
from providers.types import ProviderError

logger = logging.getLogger(__name__)
Result = TypeVar("Result")

NO_SUCH_CHAT = 4404
BAD_REQUEST = 1008
SERVER_FAULT = 1011  # The tab connects again, and catches up.
# Drawing shares a thread with building the request, which must not wait for it.
HEAD_START_SECONDS = 0.03

_MOVES: dict[str, Move] = {"older": Transcript.show_older, "newer": Transcript.show_newer, "end": Transcript.show_end}


class ChatConsumer(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        self.chat_id: int = self.scope["url_route"]["kwargs"]["chat_id"]
        self.tasks: set[asyncio.Task[None]] = set()
        self.drawing = Drawing(self._chat, self._send_frame)
        try:
            chat = await database_sync_to_async(self._chat)()
        except Http404:
            await self.accept()
            await self.close(NO_SUCH_CHAT)
            return
        self.groups = [events.group(self.chat_id)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self.accept()
        self._spawn(self.drawing.keep_up())
        await warmup.chat_opened(chat)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            for task in getattr(self, "tasks", ()):
                task.cancel()

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels hops to a thread before every handler, to tidy connections. Our database calls do that themselves.
        match message["type"]:
            case "reply.text":
                self.drawing.hear_text(message)
            case "chat.changed":
                if message.get("by") != self.channel_name:
                    self.drawing.mark_changed(message["messages"])
            case "chat.trouble":
                await self._send_frame({"type": "trouble", "text": message["text"]})
            case "websocket.receive":
                await self.receive(message.get("text"))
            case _:
                await super().dispatch(message)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            request = commands.Request.model_validate_json(text_data or "")
        except ValidationError:
            await self.close(BAD_REQUEST)
            return
        if request.command.do == "draft":
            self._spawn(self._answer(request))
        else:
            await self._answer(request)

    async def _answer(self, request: commands.Request) -> None:
        try:
            answer = {"text": await self._perform(request)}
        except (Refused, ProviderError) as refusal:
            answer = {"refused": str(refusal)}
            self.drawing.mark_changed()
        except Http404:
            answer = {"refused": _("That is no longer there.")}
            self.drawing.mark_changed()
        except Exception:
            logger.exception("A chat's socket could not do %r.", request.command.do)
            answer = {"refused": _("The server could not do that. Try again in a moment.")}
        await self._send_frame({"type": "answer", "number": request.number, **answer})

    async def _perform(self, request: commands.Request) -> str | None:
        """Returns the text that was asked for, if any. The tab is redrawn before it hears the answer."""
        match command := request.command:
            case commands.Hello():
                await self.drawing.begin(Transcript(command.first, command.last, command.versions))
            case commands.Scroll():
                await self.drawing.redraw(_MOVES[command.do])
            case commands.OnChat(do="stop"):
                await runner.stop(await self._on_chat(lambda chat: chat))
            case commands.OnChat():
                return await drafts.draft_line(await self._on_chat(lambda chat: chat))
            case commands.OnMessage(do="source", message=message_id):
                return await self._on_chat(lambda chat: commands.message_of(chat, message_id).text)
            case commands.Send() as sent:
                await self._start(await self._on_chat(lambda chat: commands.send(chat, sent)))
                await self.drawing.redraw(Transcript.show_end)
            case commands.OnMessage() | commands.Rewrite() as change:
                steer = change.text if isinstance(change, commands.Rewrite) and change.do == "regenerate" else ""
                await self._start(await self._on_chat(lambda chat: commands.change(chat, change)), steer)
                self.drawing.mark_changed([change.message])
                await self.drawing.redraw()
        return None

    async def _start(self, reply: Message | None, steer: str = "") -> None:
        if reply:
            await runner.start(reply, steer=steer)
            await asyncio.sleep(HEAD_START_SECONDS)
            await events.publish(self.chat_id, {"type": "chat.changed", "messages": [], "by": self.channel_name})

    def _chat(self) -> Chat:
        """Read anew each time, since its settings may be changed in another tab."""
        return access_chat(cast(User, self.scope["user"]), self.chat_id)

    async def _on_chat(self, action: Callable[[Chat], Result]) -> Result:
        return await database_sync_to_async(lambda: action(self._chat()))()

    async def _send_frame(self, frame: dict[str, Any]) -> None:
        await self.send(orjson.dumps(frame, option=orjson.OPT_NON_STR_KEYS).decode())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        async def watched() -> None:
            try:
                await work
            except Http404:
                await self.close(NO_SUCH_CHAT)
            except Exception:
                logger.exception("A chat's socket failed.")
                await self.close(SERVER_FAULT)

        task = asyncio.create_task(watched())
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
