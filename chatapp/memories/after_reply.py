"""What memory does once a reply is whole. It calls no model: it only notes what will fall due."""

from django.utils import timezone

from chatapp.chats.models import Message
from chatapp.memories import summaries, tasks
from chatapp.memories.choices import extraction_is_on, speakers
from chatapp.memories.models import Reading
from chatapp.memories.nights import idle_time
from chatapp.prompt.notes import CLOSE, OPEN
from chatapp.turns import window
from chatapp.turns.setup import Setup
from memory import leaks
from memory.withholding import withheld_in

NEARLY_FULL = 0.85


def after_reply(setup: Setup, reply: Message, *, window_fill: float) -> None:
    found = leaks.scan(reply.text, withheld_in(setup.chat.store_id, speakers(setup)), delimiters=(OPEN, CLOSE))
    if found != reply.leaks:
        reply.leaks = found
        Message.objects.filter(pk=reply.pk).update(leaks=found)

    settings, extracting = setup.settings, extraction_is_on(setup)
    if not (extracting or settings.summaries):
        return
    now, lifetime = timezone.now(), setup.require_connection().cache_lifetime
    reading, _ = Reading.objects.get_or_create(chat=setup.chat)
    Reading.objects.filter(pk=reading.pk).update(
        waiting_since=reading.waiting_since or now,
        idle_at=idle_time(now, lifetime, setup.user.time_zone, settings.night_hour) if extracting else None,
    )
    if settings.summaries:
        _summarize_in_time(setup, reading, window_fill)


def _summarize_in_time(setup: Setup, reading: Reading, window_fill: float) -> None:
    """Shortly before the window steps, or soon after if a long turn made it step without warning."""
    chat = setup.chat
    first_depth = window.first_depth(chat)
    # Each window gets one try at its start and one at its end, so that a failing model is not paid on every turn.
    moment = first_depth * 2 + (window_fill >= NEARLY_FULL)
    if moment in (0, reading.summary_moment):
        return
    if window_fill < NEARLY_FULL:
        latest = summaries.latest(chat)
        if latest and latest.chat_id == chat.pk and latest.depth >= first_depth - 1:
            return
    Reading.objects.filter(pk=reading.pk).update(summary_moment=moment)
    tasks.start_summary(chat, asked=False, ending=False)
