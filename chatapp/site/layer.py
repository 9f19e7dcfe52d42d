"""The channel layer of the embedded set-up."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from channels.exceptions import ChannelFull
from channels.layers import InMemoryChannelLayer

YEAR = 365 * 24 * 3600


class EmbeddedLayer(InMemoryChannelLayer):
    """The in-memory layer, cheap with many idle sockets and safe to send to from a job's thread."""

    def __init__(self) -> None:
        # Sockets leave their groups when they close, and a tab may stay open for weeks.
        super().__init__(group_expiry=YEAR)
        self._next_cleaning = 0.0
        self._listeners_loop: asyncio.AbstractEventLoop | None = None

    def _clean_expired(self) -> None:
        # The stock layer scans every group on each send and receive.
        if (now := time.monotonic()) >= self._next_cleaning:
            self._next_cleaning = now + 1
            super()._clean_expired()  # type: ignore[misc]

    async def group_add(self, group: str, channel: str) -> None:
        self._listeners_loop = asyncio.get_running_loop()
        await super().group_add(group, channel)

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        sending = self._deliver(group, message)
        loop = self._listeners_loop
        if loop and loop.is_running() and loop is not asyncio.get_running_loop():
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(sending, loop))
        else:
            await sending

    async def _deliver(self, group: str, message: dict[str, Any]) -> None:
        # The stock layer starts a task for each listener, though sending never waits.
        for channel in list(self.groups.get(group, ())):
            with suppress(ChannelFull):
                await self.send(channel, message)
