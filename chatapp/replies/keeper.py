"""Shows and saves all of a process's live replies on two timers, apart from the tasks that read the streams."""

import asyncio
import logging
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from channels.db import database_sync_to_async
from django.db import Error, transaction

from chatapp.chats.models import Message, Status
from chatapp.replies import leases
from chatapp.replies.events import publish
from chatapp.replies.live import LiveReply

FRAME_SECONDS = 0.05
MOST_FRAMES_PER_SECOND = 1500  # For the whole process. Past this, fewer and larger frames arrive sooner.
SAVE_SECONDS = 0.5

logger = logging.getLogger(__name__)
in_flight: set[LiveReply] = set()
_timers: list[asyncio.Task[None]] = []


class _Progress(NamedTuple):
    pk: int
    lease: UUID | None
    text: str
    thinking: str
    grown: bool


def keep(reply: LiveReply) -> None:
    if not in_flight:
        _timers[:] = [asyncio.create_task(_show_often()), asyncio.create_task(_save_often())]
    in_flight.add(reply)


def drop(reply: LiveReply) -> None:
    in_flight.discard(reply)
    if not in_flight:
        for timer in _timers:
            timer.cancel()


async def _show_often() -> None:
    while True:
        await asyncio.sleep(max(FRAME_SECONDS, len(in_flight) / MOST_FRAMES_PER_SECOND))
        for reply in [reply for reply in in_flight if reply.lengths != reply.shown]:
            await publish(reply.chat_id, reply.frame())


async def _save_often() -> None:
    while True:
        await asyncio.sleep(SAVE_SECONDS)
        replies = {r: _Progress(r.pk, r.lease, r.text, r.thinking, r.lengths != r.saved) for r in in_flight}
        try:
            wanted = await database_sync_to_async(_save)(list(replies.values()))
        except Error as error:
            logger.warning("Live replies could not be saved: %r", error)
            continue
        for reply, progress in replies.items():
            reply.saved = len(progress.text), len(progress.thinking)
            if reply.lease not in wanted:
                reply.halt(Status.STOPPED)


@transaction.atomic
def _save(replies: Sequence[_Progress]) -> set[UUID | None]:
    """Returns the leases of those that should go on: not stopped, deleted or taken over."""
    held = Message.objects.filter(pk__in=[each.pk for each in replies], lease__in=[each.lease for each in replies])
    held.update(lease_until=leases.renewed())
    for each in replies:
        if each.grown:
            Message.objects.filter(pk=each.pk, lease=each.lease).update(text=each.text, thinking=each.thinking)
    return set(held.filter(stop_requested=False).values_list("lease", flat=True))
