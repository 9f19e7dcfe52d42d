"""Beat's watch over the chats that wait to be read, and the jobs that it starts."""

from typing import Any

from django.db import transaction
from django.db.models import Min, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats.models import Chat
from chatapp.jobs import queue, schedule
from chatapp.jobs.models import Job
from chatapp.memories.choices import paid_model
from chatapp.memories.models import Reading
from chatapp.memories.nights import last_night
from chatapp.preferences.declared import Settings
from chatapp.preferences.resolve import site_overrides
from chatapp.turns.setup import load_setup


@schedule.every(20)
def start_due_readings() -> None:
    """It asks what has waited since before the last night, so nights that the machine slept through are caught up."""
    now, site = timezone.now(), site_overrides()
    _start(Q(idle_at__lte=now), ending=False)
    _start(Q(ended=True), ending=True)
    waiting = User.objects.filter(is_active=True, chats__reading__waiting_since__isnull=False)
    for user in waiting.annotate(since=Min("chats__reading__waiting_since")):
        night = last_night(now, user.time_zone, Settings(**site | user.overrides).night_hour)
        if user.since < night:
            _start(Q(chat__owner=user, waiting_since__lt=night), ending=True)


def _start(due: Q, *, ending: bool) -> None:
    done = {"idle_at": None, "waiting_since": None, "ended": False} if ending else {"idle_at": None}
    for reading in Reading.objects.filter(due, chat__owner__is_active=True).select_related("chat__owner"):
        with transaction.atomic():
            if Reading.objects.filter(due, pk=reading.pk).update(**done):
                start_extraction(reading.chat, asked=False)
                if ending and load_setup(reading.chat).settings.summaries:
                    start_summary(reading.chat, asked=False, ending=True)


def asked_keys(chat: Chat) -> list[str]:
    """The keys of the jobs that a person starts."""
    return [f"extract:{chat.pk}:asked", f"extract:{chat.pk}:imported", f"summarize:{chat.pk}:asked"]


def start_extraction(chat: Chat, *, asked: bool, imported: bool = False) -> Job:
    if asked:
        Reading.note(chat.pk, stopped=False)
    key = f"extract:{chat.pk}:{'imported' if imported else 'asked' if asked else 'due'}"
    label = _("Reading a chat for facts")
    return queue.enqueue(extract, key=key, label=label, imported=imported, **_about(chat, asked))


def start_summary(chat: Chat, *, asked: bool, ending: bool) -> Job:
    key = f"summarize:{chat.pk}:{'asked' if asked else 'due'}"
    label = _("Summarizing a chat")
    return queue.enqueue(summarize, key=key, label=label, ending=ending, **_about(chat, asked))


def _about(chat: Chat, asked: bool) -> dict[str, Any]:
    payee = paid_model(load_setup(chat)) if asked else None
    return {"owner": chat.owner, "chat": chat.pk, "asked": asked, "payee": payee}


@queue.handler
def extract(job: Job, chat: int, asked: bool, imported: bool, payee: str | None = None) -> int:
    from chatapp.memories import extraction, segments

    found = Chat.objects.filter(pk=chat).first()
    if found is None:
        return 0
    done, total = 0, segments.unread(found, imported=imported).count()

    def progress(messages: int) -> None:
        nonlocal done
        done = min(total, done + messages)
        job.report(done, total)

    job.report(0, total)
    return extraction.read_chat(chat, asked=asked, imported=imported, payee=payee, progress=progress)


@queue.handler
def summarize(job: Job, chat: int, asked: bool, ending: bool, payee: str | None = None) -> None:
    from chatapp.memories import summaries

    found = Chat.objects.filter(pk=chat, owner__is_active=True).first()
    if found and (asked or load_setup(found).settings.summaries):
        summaries.summarize(found, ending=ending, payee=payee)
