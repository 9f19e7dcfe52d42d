"""The blind comparison: one reply under each layout, and the user's pick."""

import asyncio
import secrets
from contextvars import Context
from dataclasses import dataclass
from decimal import Decimal
from uuid import uuid4

from channels.db import database_sync_to_async
from django.db import IntegrityError, transaction
from django.db.models import Avg, Count
from django.utils import translation
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats import actions, tree
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Message, Speaker, Status
from chatapp.replies import leases, runner
from chatapp.replies.events import announce
from chatapp.usage.calls import calls_for
from chatapp.usage.models import Call, Comparison, sealed

LAYOUTS = LEDGER, AUTHORED = ("ledger", "authored")
TIE = "tie"
FINISHED = (Status.DONE, Status.CUT_OFF)
RECENT_CALLS = 1000

_running: set[asyncio.Task[None]] = set()


def open_comparison(chat: Chat) -> Comparison | None:
    return Comparison.objects.filter(chat=chat, closed=False).first()


async def start(chat: Chat, text: str, follows: int | None) -> asyncio.Task[None]:
    """Answers the text, or with none the user's last message, once under each layout. Raises Refused."""
    # The order of writing, which the chat's swipes show, is drawn apart from the order of showing.
    order = secrets.SystemRandom().sample(LAYOUTS, 2)
    comparison, reply = await database_sync_to_async(_begin)(chat, text, follows, order[0])
    first = await runner.start(reply, layout=order[0])
    task = asyncio.create_task(
        _finish(comparison, reply, first, order[1], translation.get_language()), context=Context()
    )
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


@transaction.atomic
def _begin(chat: Chat, text: str, follows: int | None, layout: str) -> tuple[Comparison, Message]:
    try:
        comparison = Comparison.objects.create(user=chat.owner, chat=chat, shown_first=secrets.choice(LAYOUTS))
    except IntegrityError:
        raise Refused(_("This chat already has a comparison waiting for your pick.")) from None
    last = tree.leaf(chat)
    if not text.strip() and last and last.speaker == Speaker.CHARACTER and last.parent_id:
        reply = actions.regenerate(last, send_id=uuid4())
    else:
        reply = actions.send(chat, text, send_id=uuid4(), follows=follows)
    return comparison, _enter(comparison, layout, reply)


def _enter(comparison: Comparison, layout: str, reply: Message | None) -> Message:
    assert reply is not None  # The send id is new.
    comparison.replies[layout] = reply.pk
    comparison.save(update_fields=["replies"])
    transaction.on_commit(lambda: announce(reply.chat_id))
    return reply


async def _finish(
    comparison: Comparison, reply: Message, first: asyncio.Task[None], layout: str, language: str | None
) -> None:
    with translation.override(language):
        await first
        if second := await database_sync_to_async(_begin_second)(comparison, reply, layout):
            await (await runner.start(second, layout=layout))


def _begin_second(comparison: Comparison, first: Message, layout: str) -> Message | None:
    """No second call is paid for if the first failed or was stopped, or the user has given up."""
    still_open = Comparison.objects.filter(pk=comparison.pk, closed=False)
    if not (still_open.exists() and Message.objects.filter(pk=first.pk, status__in=FINISHED).exists()):
        return None
    try:
        with transaction.atomic():
            if first != tree.leaf(first.chat):
                raise Refused(_("The chat moved on before the second reply began."))
            return _enter(comparison, layout, actions.regenerate(first, send_id=uuid4()))
    except Refused as refusal:
        still_open.update(error=str(refusal))
        return None


@dataclass(frozen=True, slots=True)
class Progress:
    """Neither reply is given out before both are done, since the quicker one is usually the cached one."""

    shown: tuple[Message, ...] = ()
    error: str = ""


def progress_of(comparison: Comparison) -> Progress:
    assert comparison.chat is not None
    leases.interrupt_lapsed(comparison.chat)
    replies = _replies(comparison)
    for reply in replies.values():
        if reply.deleted_at or reply.status not in (*FINISHED, Status.LIVE):
            return Progress(error=reply.error or _("One of the replies was stopped or deleted, so there is no pair."))
    if len(replies) == 2 and all(reply.status in FINISHED for reply in replies.values()):
        return Progress(tuple(replies[layout] for layout in shown_order(comparison)))
    return Progress(error=comparison.error)


def shown_order(comparison: Comparison) -> list[str]:
    return sorted(LAYOUTS, key=lambda layout: layout != comparison.shown_first)


def _replies(comparison: Comparison) -> dict[str, Message]:
    found = Message.objects.filter(chat=comparison.chat_id).in_bulk(comparison.replies.values())
    return {layout: found[pk] for layout, pk in comparison.replies.items() if pk in found}


def pick(comparison: Comparison, choice: str) -> None:
    """`choice` is "0" or "1" as shown, or TIE. The story goes on from the reply that was picked."""
    if choice not in ("0", "1", TIE) or not progress_of(comparison).shown:
        raise Refused(_("Pick one of the two replies, once both are written."))
    replies = _replies(comparison)
    layout = TIE if choice == TIE else shown_order(comparison)[int(choice)]
    summaries = calls_for(replies.values())
    costs = {f"{name}_cost": summaries[reply.pk].cost for name, reply in replies.items() if reply.pk in summaries}
    if Comparison.objects.filter(pk=comparison.pk, closed=False).update(closed=True, pick=layout, **costs):
        chat = replies[LEDGER].chat
        if layout != TIE and tree.leaf(chat) in replies.values():
            actions.select(replies[layout])
        announce(chat.pk)


def give_up(comparison: Comparison) -> None:
    """Closes it without a pick. What was written stays in the chat as swipes."""
    assert comparison.chat is not None
    Comparison.objects.filter(pk=comparison.pk).update(closed=True)
    if any(reply.status == Status.LIVE for reply in _replies(comparison).values()):
        actions.request_stop(comparison.chat)
    announce(comparison.chat.pk)


@dataclass(frozen=True, slots=True)
class Standing:
    layout: str
    picks: int
    compared_cost: Decimal | None  # The mean of its replies in comparisons.
    turns: int
    turn_cost: Decimal | None  # The mean of its recent replies of any kind.


def tally(user: User) -> tuple[list[Standing], int]:
    """Each layout's standing, and the number of ties."""
    picked = Comparison.objects.filter(user=user).exclude(pick="")
    picks = dict(picked.values_list("pick").annotate(Count("pk")))
    compared = picked.aggregate(**{layout: Avg(f"{layout}_cost") for layout in LAYOUTS})
    recent = Call.objects.filter(~sealed(), user=user).order_by("-id")[:RECENT_CALLS]
    turns = list(recent.values_list("trace__layout", "cost", "prompt"))
    standings = []
    for layout in LAYOUTS:
        costs = [cost for used, cost, prompt in turns if used == layout and prompt and cost is not None]
        mean = sum(costs, Decimal(0)) / len(costs) if costs else None
        standings.append(Standing(layout, picks.get(layout, 0), compared[layout], len(costs), mean))
    return standings, picks.get(TIE, 0)
