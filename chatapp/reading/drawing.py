"""Keeps one tab drawn. Events only leave marks here, so a slow browser holds up nobody and misses nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async

from chatapp.chats.models import Chat
from chatapp.reading.display import Display
from chatapp.reading.live import LiveReply
from chatapp.reading.transcript import Transcript, Update

# Quicker than anyone reads, at half the work of drawing every event.
FRAME_SECONDS = 0.095
# A reply that has gone quiet is looked up, in case its events or its process are lost.
QUIET_SECONDS = 3

Move = Callable[[Transcript, Chat], None]


class Drawing:
    def __init__(self, load_chat: Callable[[], Chat], send: Callable[[dict[str, Any]], Awaitable[None]]) -> None:
        self._load_chat = load_chat
        self._send = send
        self._transcript = Transcript()
        self._display: Display | None = None  # None until the tab has said what it shows.
        self._live: LiveReply | None = None
        self._changed: set[int] | None = None  # None while the tab is up to date.
        self._news = asyncio.Event()
        self._turn = asyncio.Lock()

    def mark_changed(self, message_ids: Iterable[int] = ()) -> None:
        self._changed = {*(self._changed or ()), *message_ids}
        self._news.set()

    def hear_text(self, event: dict[str, Any]) -> None:
        if self._live is None or self._live.id != event["message"]:
            self._live = LiveReply(event["message"])
            self.mark_changed()
        if not self._live.hear(event) and self._live.id in self._transcript.versions:
            self.mark_changed()
        self._news.set()

    async def begin(self, transcript: Transcript) -> None:
        """Bring a tab up to date from what it says that it shows."""
        async with self._turn:
            self._transcript, self._live = transcript, None
            self.mark_changed(transcript.versions)
            await self._redraw(None)
            await self._paint()

    async def redraw(self, move: Move | None = None) -> None:
        async with self._turn:
            await self._redraw(move)
            await self._paint()

    async def keep_up(self) -> None:
        """Runs for as long as the socket is open."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS if self._live else None):
                    await self._news.wait()
            is_quiet = not self._news.is_set()
            self._news.clear()
            if self._display is None:
                continue
            async with self._turn:
                if is_quiet or self._changed is not None:
                    await self._redraw(None)
                painted = await self._paint()
            if painted:
                await asyncio.sleep(FRAME_SECONDS)

    async def _redraw(self, move: Move | None) -> None:
        changed, self._changed = self._changed or set(), None
        update = await database_sync_to_async(self._update)(move, changed)
        self._display = update.display
        if update.live:
            if self._live is None or self._live.id != update.live.pk:
                self._live = LiveReply(update.live.pk)
                self._news.set()  # From now on, keep_up must wait with a time-out.
            self._live.catch_up(update.live)
            if update.live.pk in update.html:
                self._live.start_over()
        elif update.state["live"] is None:
            self._live = None
        await self._send({"type": "transcript", "state": update.state, "html": update.html})

    def _update(self, move: Move | None, changed: set[int]) -> Update:
        chat = self._load_chat()
        if move:
            move(self._transcript, chat)
        return self._transcript.update(chat, changed)

    async def _paint(self) -> bool:
        live, display = self._live, self._display
        if not (live and display and live.has_news and live.id in self._transcript.versions):
            return False
        if display.scripts:
            # A user's script may take its whole time limit, which the other streams must not wait for.
            await self._send(await database_sync_to_async(live.frame, thread_sensitive=False)(display))
        else:
            await self._send(live.frame(display))
        return True
