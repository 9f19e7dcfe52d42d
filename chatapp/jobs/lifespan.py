import asyncio
from collections.abc import Callable

from django.conf import settings

_stops: list[Callable[[], None]] = []


async def startup() -> None:
    if settings.EMBEDDED:
        _stops.append(await asyncio.to_thread(_start))


def _start() -> Callable[[], None]:
    from chatapp.jobs.embedded import EmbeddedCelery

    return EmbeddedCelery().stop


async def shutdown() -> None:
    if _stops:
        await asyncio.to_thread(_stops.pop())
