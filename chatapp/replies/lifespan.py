"""Finds the replies whose process died, and ends this process's own in good order."""

import asyncio
import logging

from channels.db import database_sync_to_async
from django.conf import settings
from django.db import Error

from chatapp.chats.models import Message
from chatapp.replies import keeper, leases, runner

SWEEP_SECONDS = 2

logger = logging.getLogger(__name__)
_sweepers: list[asyncio.Task[None]] = []


async def startup() -> None:
    if settings.EMBEDDED:
        # There is no other process, so there is no lease worth waiting for.
        await database_sync_to_async(leases.interrupt)(Message.objects.all())
    _sweepers.append(asyncio.create_task(_sweep()))


async def shutdown() -> None:
    _sweepers.pop().cancel()
    await runner.shutdown()


async def _sweep() -> None:
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        try:
            await database_sync_to_async(leases.interrupt_lapsed)(sparing=[live.pk for live in keeper.in_flight])
        except Error as error:
            logger.warning("Lapsed replies could not be looked for: %r", error)
