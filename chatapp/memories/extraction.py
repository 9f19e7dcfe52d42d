"""Runs a chat's extraction: claim a segment, ask, save the answer, and only then read it."""

import datetime
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from asgiref.sync import async_to_sync
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat
from chatapp.chats.typed_text import storable
from chatapp.jobs.queue import JobFailed, Later
from chatapp.memories import segments
from chatapp.memories.background import STAND_BACK, ask_aside, give_way
from chatapp.memories.choices import check_payee, extraction_is_on
from chatapp.memories.harvest import store_answer
from chatapp.memories.models import Passage, Reading, Segment
from chatapp.memories.stores import store_of
from chatapp.site.patience import until_saved
from chatapp.turns.setup import Setup, load_setup
from chatapp.usage.models import Purpose
from providers.types import ChatRequest, Problem, ProviderError

LEASE = datetime.timedelta(seconds=30)
# A model that answers this many calls in a row with no list is not asked again in the same run.
MOST_UNREADABLE = 2


def extract_now(chat: Chat) -> int:
    """Read everything unread, whatever the settings. Returns the number of facts found."""
    Reading.note(chat.pk, stopped=False)
    return read_chat(chat.pk, asked=True, imported=True)


def read_chat(
    chat_id: int,
    *,
    asked: bool,
    imported: bool,
    payee: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> int:
    """Raises Later when it gives way, and JobFailed with words that the chat's page shows too."""
    try:
        found = _read(chat_id, asked, imported, payee, progress)
    except (ProviderError, Refused) as error:
        Reading.note(chat_id, extraction_error=str(error), waiting_since=timezone.now())
        raise JobFailed(str(error)) from error
    Reading.objects.filter(chat=chat_id).update(extraction_error="")
    return found


def _read(chat_id: int, asked: bool, imported: bool, payee: str | None, progress: Callable[[int], None] | None) -> int:
    found, unreadable, most = 0, 0, segments.MOST_MESSAGES
    # Loaded afresh for each call, so that a change of settings, or the end of the chat or account, ends a long run.
    while chat := Chat.objects.filter(pk=chat_id, owner__is_active=True).first():
        store_of(chat)
        setup = load_setup(chat)
        for segment in chat.segments.filter(stage=Segment.Stage.ANSWERED).order_by("pk"):
            count = store_answer(setup, segment)
            found, unreadable = found + (count or 0), unreadable + 1 if count is None else 0
            if progress:
                progress(segment.passages.count())
        if unreadable >= MOST_UNREADABLE:
            raise Refused(_("The model keeps answering with something other than a list of facts."))
        if Reading.objects.filter(chat=chat, stopped=True).exists() if asked else not extraction_is_on(setup):
            break
        give_way(setup)
        _await_other_workers(chat)
        plan = segments.plan_next(setup, imported=imported, most=most)
        if plan is None:
            break
        check_payee(setup, payee)
        try:
            _ask(setup, plan)
        except ProviderError as error:
            if error.problem is not Problem.TOO_LONG or len(plan.passages) == 1:
                raise
            most = len(plan.passages) // 2
    return found


def _await_other_workers(chat: Chat) -> None:
    """Segments go in order, since a later one may overturn an earlier. A dead worker's claim lapses."""
    asking = chat.segments.filter(stage=Segment.Stage.ASKING)
    with transaction.atomic():
        for lapsed in asking.filter(lease_until__lt=timezone.now()).select_for_update():
            lapsed.delete()
    if asking.exists():
        raise Later(STAND_BACK)


def _ask(setup: Setup, plan: segments.Plan) -> None:
    try:
        with transaction.atomic():
            segment = Segment.objects.create(
                chat=setup.chat, lease_until=timezone.now() + LEASE, known=[fact.pk for fact in plan.known]
            )
            for passage in plan.passages:
                passage.segment = segment
            Passage.objects.bulk_create(plan.passages)
    except IntegrityError:
        raise Later(STAND_BACK) from None
    claim = Segment.objects.filter(pk=segment.pk, stage=Segment.Stage.ASKING)

    def renew() -> None:
        if segment.lease_until - timezone.now() < LEASE * 2 / 3:
            segment.lease_until = timezone.now() + LEASE
            claim.update(lease_until=segment.lease_until)

    try:
        answer = ask_aside(setup, _bounded(setup, plan), Purpose.EXTRACTION, heartbeat=renew)
    except (ProviderError, Later):
        claim.delete()
        raise
    async_to_sync(until_saved)(partial(claim.update, stage=Segment.Stage.ANSWERED, answer=storable(answer.text)))


def _bounded(setup: Setup, plan: segments.Plan) -> ChatRequest:
    """A small local model can go round in circles until its context is full. Samplers are no part of the prefix."""
    connection = setup.require_connection()
    if not connection.free or plan.request.thinking or connection.profile.always_thinks:
        return plan.request
    longest = min(setup.reserve, (len(plan.passages) + 2) * segments.TOKENS_PER_FACT)
    return replace(plan.request, sampling={"max_tokens": longest, "temperature": 0.2})
