"""Holds on to what has been paid for while the database is down or full."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from channels.db import database_sync_to_async
from django.db import InterfaceError, OperationalError

RETRY_SECONDS = 1

logger = logging.getLogger(__name__)
Result = TypeVar("Result")


async def until_saved(save: Callable[[], Result], *, on_failure: Callable[[], Awaitable[None]] | None = None) -> Result:
    while True:
        try:
            return await database_sync_to_async(save)()
        except (OperationalError, InterfaceError) as error:
            logger.warning("An answer could not be saved yet: %r", error)
            if on_failure:
                await on_failure()
            await asyncio.sleep(RETRY_SECONDS)
