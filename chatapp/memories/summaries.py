"""Summaries: made only when the user has switched them on or asks, and held back when they may tell too much."""

from collections.abc import Collection
from copy import copy

from asgiref.sync import async_to_sync
from django.db.models import Min, QuerySet
from django.utils.translation import gettext as _

from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Message, Speaker, Status
from chatapp.chats.typed_text import storable
from chatapp.jobs.queue import JobFailed
from chatapp.memories.background import ask_aside, give_way
from chatapp.memories.choices import check_payee, prefix_is_warm, speakers
from chatapp.memories.models import Reading
from chatapp.memories.notes import best_summary
from chatapp.memories.stores import store_of, visible
from chatapp.site.patience import until_saved
from chatapp.turns import asides, window
from chatapp.turns.planning import size_of_request
from chatapp.turns.setup import Setup, load_setup
from chatapp.usage.models import Purpose
from memory import summarizing
from memory.models import Source, Summary
from memory.models.facts import LONGEST_SUMMARY
from memory.withholding import Withheld, withheld_in
from providers.tokens import count_tokens
from providers.types import ChatRequest, ProviderError

# Switching summaries on deep in a long chat must not pay for all of it.
MOST_COLD_CALLS = 3
MOST_MESSAGES = 2000
MESSAGE_TOKENS = 10


def latest(chat: Chat) -> Summary | None:
    """The newest that holds for the chat: its own, or else one from earlier in its story."""
    return best_summary(chat.store_id, chat.pk, own=True) if chat.store_id else None


def keep_imported(chat: Chat, message: Message, text: str) -> None:
    """Keep the summary that came with an imported chat. It is sent only if the user takes it up."""
    if text.strip():
        _save(chat, message, text.strip()[:LONGEST_SUMMARY])


def write(chat: Chat, text: str) -> None:
    """A person's wording of the summary that holds for the chat, or else its first."""
    if summary := latest(chat):
        Summary.objects.filter(pk=summary.pk).update(text=text, flagged=False, outdated=False)
        # The prompt may hold an earlier one, which must not go on telling what they have just put right.
        Summary.objects.filter(pk__lt=summary.pk, chat_id=summary.chat_id, depth__lte=summary.depth).delete()
    elif last := visible(chat).exclude(speaker=Speaker.CHARACTER).last() or visible(chat).last():
        _save(chat, last, text)
    else:
        raise Refused(_("There is nothing to summarize yet."))
    Reading.note(chat.pk, takes_summary=True, summary_error="")


def delete(chat: Chat) -> None:
    """The one that holds, and those that it grew from, which would otherwise take its place."""
    if summary := latest(chat):
        Summary.objects.filter(chat_id=summary.chat_id, depth__lte=summary.depth).delete()


def summarize(chat: Chat, *, ending: bool, payee: str | None = None) -> None:
    """Before a step it leaves out the last reply, so that a swipe does not waste it."""
    try:
        setup = load_setup(chat)
        check_payee(setup, payee)
        _summarize(setup, ending)
    except (ProviderError, Refused) as error:
        Reading.note(chat.pk, summary_error=str(error))
        raise JobFailed(str(error)) from error
    Reading.objects.filter(chat=chat).update(summary_error="")


def _summarize(setup: Setup, ending: bool) -> None:
    chat, previous = setup.chat, latest(setup.chat)
    if previous and previous.flagged:
        return
    done = previous.depth if previous and previous.chat_id == chat.pk else -1
    pending = list(visible(chat).filter(depth__gt=done).exclude(status=Status.LIVE).reverse()[:MOST_MESSAGES])[::-1]
    if not any(message.speaker != Speaker.CHARACTER for message in pending):
        return
    open_end = not ending and pending[-1].speaker == Speaker.CHARACTER
    pending = pending[:-1] if open_end else pending
    sample = " ".join(message.text[:200] for message in pending[-10:])
    most_words = max(40, min(300, setup.reserve // 3, setup.context // 30))

    def instruction(earlier: Summary | None, *, open_end: bool = False) -> str:
        return summarizing.instruction(earlier.text if earlier else "", sample, most_words, open_end=open_end)

    in_view = pending[0].depth >= window.first_depth(chat)
    warm = in_view and prefix_is_warm(setup)
    if warm and (request := asides.after_chat(chat, instruction(previous, open_end=open_end), setup=setup)):
        _ask(setup, request, pending, previous)
        return
    room = asides.segment_room(chat, setup=setup) - max(count_tokens(instruction(previous)), most_words * 3 + 150)
    for part in _parts(pending, room):
        request = asides.after_segment(chat, part, instruction(previous), setup=setup)
        if size_of_request(request) > setup.capacity:
            raise Refused(_("The card leaves this model no room for a summary. Shorten it, or use a larger context."))
        previous = _ask(setup, request, part, previous)
        if previous.flagged:
            return


def _parts(messages: list[Message], room: int) -> list[list[Message]]:
    """The newest messages, in runs that each fit one call."""
    parts: list[list[Message]] = [[]]
    left = room
    for message in reversed(messages):
        size = count_tokens(message.text) + MESSAGE_TOKENS
        if size > left and parts[0]:
            if len(parts) == MOST_COLD_CALLS:
                break
            parts.insert(0, [])
            left = room
        if size > room:
            message = copy(message)
            message.text = message.text[: max(1, len(message.text) * room * 3 // (size * 4))]
        parts[0].insert(0, message)
        left -= size
    return parts


def _ask(setup: Setup, request: ChatRequest, told: list[Message], earlier: Summary | None) -> Summary:
    give_way(setup)
    answer = ask_aside(setup, request, Purpose.SUMMARY)
    text = summarizing.read_answer(storable(answer.text), cut_off=answer.cut_off)
    if not text:
        raise Refused(_("The model's summary was empty, so nothing was replaced."))

    def save() -> Summary:
        chat = Chat.objects.filter(pk=setup.chat.pk).first()
        if chat is None:
            raise Refused(_("This chat has been deleted."))
        outdated = _taken_back(told, earlier)
        flagged = outdated or withheld_in(chat.store_id, speakers(setup)).gives_away(text)
        return _save(chat, told[-1], text, flagged=flagged, outdated=outdated)

    return async_to_sync(until_saved)(save)


def _taken_back(told: list[Message], earlier: Summary | None) -> bool:
    """Whether what the model was given has changed while it wrote."""
    standing = Message.objects.filter(pk__in=[message.pk for message in told], hidden=False, deleted_at=None)
    if set(standing.values_list("pk", "edit")) != {(message.pk, message.edit) for message in told}:
        return True
    return earlier is not None and Summary.objects.filter(pk=earlier.pk, outdated=True).exists()


def _save(chat: Chat, last: Message, text: str, **marks: bool) -> Summary:
    return store_of(chat).summaries.create(chat_id=chat.pk, message_id=last.pk, depth=last.depth, text=text, **marks)


def covering(store_id: int, fact_ids: Collection[int], withheld: Withheld) -> QuerySet[Summary]:
    """The summaries that tell these withheld facts or span their messages, and the later ones that build on those."""
    summaries = Summary.objects.filter(store=store_id)
    sources = Message.objects.filter(pk__in=Source.objects.filter(fact__in=fact_ids).values("message_id"))
    since = dict(sources.values("chat").annotate(first=Min("depth")).values_list("chat", "first"))
    for summary in summaries.order_by("pk"):
        spans = summary.chat_id in since and summary.depth >= since[summary.chat_id]
        if spans or set(withheld.told_by(summary.text)).intersection(fact_ids):
            return summaries.filter(pk__gte=summary.pk)
    return summaries.none()
