"""Calls that nobody is waiting for, which give way to those that somebody is."""

import asyncio
from collections.abc import Callable

from asgiref.sync import async_to_sync, sync_to_async
from django.db import InterfaceError, OperationalError, close_old_connections
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from chatapp.chats.models import Message, Status
from chatapp.jobs.queue import Later
from chatapp.turns.setup import Setup
from chatapp.usage.asking import Answer, ask
from chatapp.usage.models import Call
from providers.types import ChatRequest

STAND_BACK = 30  # Seconds.
WATCH_EVERY = 0.25


def someone_waits(setup: Setup) -> bool:
    """Whether this user awaits a reply, or anyone does from the same free model, which may serve one at a time."""
    connection, whose = setup.require_connection(), Q(chat__owner=setup.user)
    if connection.free:
        whose |= Q(Exists(Call.objects.filter(chat=OuterRef("chat"), connection=connection, ended=None)))
    return Message.objects.filter(whose, status=Status.LIVE, lease_until__gt=timezone.now()).exists()


def give_way(setup: Setup) -> None:
    if someone_waits(setup):
        raise Later(STAND_BACK)


def ask_aside(
    setup: Setup, request: ChatRequest, purpose: str, *, heartbeat: Callable[[], None] | None = None
) -> Answer:
    """Raises ProviderError, or Later if it gave way. A paid call runs on, since it is billed either way."""
    connection = setup.require_connection()

    def watch() -> None:
        try:
            if heartbeat:
                heartbeat()
            if connection.free:
                give_way(setup)
        except (OperationalError, InterfaceError):
            # The answer can wait for the database, so the call goes on.
            close_old_connections()

    async def watched() -> Answer:
        asking = asyncio.create_task(ask(setup.user, connection, request, purpose=purpose, chat=setup.chat))
        try:
            while not (await asyncio.wait([asking], timeout=WATCH_EVERY))[0]:
                await sync_to_async(watch)()
        except BaseException:
            if asking.cancel():
                await asyncio.wait([asking])
                raise
        return asking.result()

    return async_to_sync(watched)()
