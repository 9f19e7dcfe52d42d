"""What a person does to memories."""

import datetime
from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.characters.models import CharacterChoices
from chatapp.chats import actions as chat_actions
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Message
from chatapp.jobs.models import Job
from chatapp.jobs.models import Status as JobStatus
from chatapp.memories import stores, summaries
from chatapp.memories.choices import speakers
from chatapp.memories.models import NextChat, Reading, Segment, Story
from chatapp.memories.nights import idle_time
from chatapp.memories.tasks import asked_keys
from chatapp.turns.setup import load_setup
from memory import facts
from memory.facts import Citation
from memory.models import Fact, Store, Summary
from memory.models.facts import LONGEST_FACT
from memory.withholding import Withheld, withheld_in


def today(user: User, at: datetime.datetime | None = None) -> datetime.date:
    return timezone.localdate(at, ZoneInfo(user.time_zone))


def remember(chat: Chat, text: str, *, source: Message | None = None, **details: Any) -> Fact:
    """A fact in the chat's store. With a source it holds only on that message's branch."""
    cites = []
    # Resting on a hidden message, it would never be sent.
    if source and not source.hidden:
        cites = [Citation(chat.pk, source.pk, stores.visible(chat).filter(pk=source.pk).exists())]
    details.setdefault("date", today(chat.owner, source.created if source else None))
    return add_by_hand(stores.store_of(chat), text, cites=cites, **details)


@transaction.atomic
def add_by_hand(
    store: Store,
    text: str,
    *,
    date: datetime.date,
    names: Sequence[str] = (),
    pinned: bool = False,
    secret: bool = False,
    cites: Sequence[Citation] = (),
) -> Fact:
    text = " ".join(text.split())
    if not 0 < len(text) <= LONGEST_FACT:
        raise Refused(_("A memory is one sentence of at most %(most)d characters.") % {"most": LONGEST_FACT})
    fact = facts.add_fact(store, text, date=date, names=names, cites=cites, by_hand=True)
    if pinned or secret:
        change(fact, pinned=pinned or fact.pinned, secret=secret or fact.secret)
    return fact


@transaction.atomic
def change(fact: Fact, **fields: Any) -> None:
    """Edit, pin, delete or keep secret, or undo any of these. The next request obeys."""
    was_withheld = fact.deleted or fact.secret
    facts.change_fact(fact, **fields)
    if was_withheld == (fact.deleted or fact.secret):
        return
    if was_withheld:
        withheld = _withheld(fact.store_id)
        still = summaries.covering(fact.store_id, [hidden.id for hidden in withheld.facts], withheld)
        Summary.objects.filter(store=fact.store_id, outdated=False).exclude(pk__in=still).update(flagged=False)
    else:
        flag_summaries(fact.store_id, [fact.pk])


def hide_sources(fact: Fact) -> None:
    for message in Message.objects.filter(pk__in=fact.sources.values("message_id"), hidden=False):
        chat_actions.set_hidden(message, True)
    fact.refresh_from_db()


def flag_summaries(store_id: int, fact_ids: Sequence[int]) -> None:
    if Summary.objects.filter(store=store_id).exists():
        summaries.covering(store_id, fact_ids, _withheld(store_id)).update(flagged=True)


def _withheld(store_id: int) -> Withheld:
    chat = Chat.objects.filter(store=store_id).first()
    return withheld_in(store_id, speakers(load_setup(chat)) if chat else ())


@transaction.atomic
def answer_history(chat: Chat, *, continuing: bool, real_dates: bool = False) -> None:
    """The answer to "Continue our history, or start a new story?", which later chats follow."""
    story = Story.objects.filter(pk=chat.store_id or 0, earlier__isnull=False).first()
    if story is None:
        return
    if not continuing:
        stores.choose_story(story, NextChat.FRESH)
        return
    assert story.earlier_id
    # Neither story's summaries have been held against what the other withholds.
    for ours, theirs in ((story.pk, story.earlier_id), (story.earlier_id, story.pk)):
        withheld = _withheld(theirs)
        summaries.covering(ours, [hidden.id for hidden in withheld.facts], withheld).update(flagged=True)
    stores.continue_history(chat, speakers(load_setup(chat)))
    if real_dates != load_setup(chat).settings.real_dates:
        choices, _created = CharacterChoices.objects.get_or_create(user=chat.owner, character=chat.character)
        choices.overrides["real_dates"] = real_dates
        choices.save(update_fields=["overrides"])


@transaction.atomic
def answer_extraction(chat: Chat, *, agreed: bool) -> None:
    """The answer to the one offer of paid extraction. It holds for all the user's chats."""
    answer = {"extraction": "on" if agreed else "free"}
    chat.owner.overrides |= answer
    chat.owner.save(update_fields=["overrides"])
    # An "ask" set for this character or chat would hide the answer, and so ask again.
    for holder in (load_setup(chat).choices, chat):
        if holder.overrides.get("extraction") == "ask":
            holder.overrides |= answer
            holder.save(update_fields=["overrides"])
    if agreed:
        setup, now = load_setup(chat), timezone.now()
        lifetime = setup.connection.cache_lifetime if setup.connection else 0
        idle_at = idle_time(chat.updated, lifetime, chat.owner.time_zone, setup.settings.night_hour)
        Reading.note(chat.pk, waiting_since=now, idle_at=idle_at)


def stop_extraction(chat: Chat) -> None:
    """A run that was asked for ends after the call in hand. What it has stored stays."""
    Reading.note(chat.pk, stopped=True)
    Job.objects.filter(key__in=asked_keys(chat), status=JobStatus.WAITING).delete()


def forget_failures(chat: Chat, *, retry: bool) -> None:
    """Clear what the page reports. Messages whose answer was unreadable are read again only on a retry."""
    unreadable = chat.segments.filter(stage__in=[Segment.Stage.UNREADABLE, Segment.Stage.DISMISSED])
    if retry:
        unreadable.delete()
    else:
        unreadable.update(stage=Segment.Stage.DISMISSED)
    Reading.objects.filter(chat=chat).update(extraction_error="", summary_error="")
