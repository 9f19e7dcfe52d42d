import asyncio

from chatapp.accounts.sockets import watch_sign_ins

_watchers: list[asyncio.Task[None]] = []


async def startup() -> None:
    _watchers.append(asyncio.create_task(watch_sign_ins()))


async def shutdown() -> None:
    _watchers.pop().cancel()
