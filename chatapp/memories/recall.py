"""Recalls the facts, and the turns that have left the window, that a message bears on. This runs on every turn."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from chatapp.chats.models import Message, Speaker
from chatapp.macros.scope import Scope
from chatapp.memories.recall_indexes import LONGEST_TURN, fact_index, turn_index
from chatapp.preferences.resolve import site_settings
from chatapp.prompt.notes import Note, NoteKind
from chatapp.site.queries import CompiledOnce
from memory import facts
from memory.models import Fact, Source, Store
from memory.models.vectors import Kind
from memory.search import background, relevance, shelf
from memory.search.passages import best_passage
from memory.search.values import Match
from memory.withholding import withheld_in
from memory.wording import language_of, wording_for
from providers.tokens import count_tokens

if TYPE_CHECKING:
    from chatapp.turns.history import Line
    from chatapp.turns.setup import Setup

Noted = Collection[tuple[NoteKind, int]]

EXCERPT_BYTES = 280
MOST_EXCERPTS = 2
_LABEL_TOKENS = 14  # A note's own words and date.
_CANDIDATES = 64


class Found(NamedTuple):
    note: Note
    text: str
    match: Match


def recall(setup: "Setup", text: str, *, noted: Noted, window: Sequence["Line"], first_depth: int) -> list[Note]:
    """What is relevant and not yet in the window, best first, within the caps on count and tokens."""
    count, room = setup.settings.recall_count, setup.settings.recall_tokens
    if not (count and room and text.strip()):
        return []
    found = _new_facts(setup, text, noted, window)
    if first_depth and window and setup.settings.recall_old_turns:
        found += _telling_turns(setup, text, noted, window, first_depth, [each.note for each in found])

    notes: list[Note] = []
    for each in found:
        tokens = count_tokens(each.text) + _LABEL_TOKENS
        if len(notes) < count and tokens <= room:
            notes.append(each.note)
            room -= tokens
    return notes


def _new_facts(setup: "Setup", text: str, noted: Noted, window: Sequence["Line"]) -> list[Found]:
    relevant = relevance.relevant_facts(fact_matches(setup, text))
    found = sendable_facts(setup, [match for match in relevant if (NoteKind.FACT, match.id) not in noted])
    if not found:
        return []
    # The model has just read what these were drawn from. A person's own wording may say more than that.
    in_view = {line.pk for line in window}
    sources = _drawn_from([each.note.id for each in found])
    told = {fact for fact, _ in sources} - {fact for fact, message in sources if message not in in_view}
    return [each for each in found if each.note.id not in told]


def fact_matches(setup: "Setup", text: str) -> list[Match]:
    index = fact_index(setup.chat.store_id, setup.settings.embedding_model)
    return index.search(text, speakers=_speakers(setup)).ranked(_CANDIDATES) if index else []


def sendable_facts(setup: "Setup", matches: Sequence[Match]) -> list[Found]:
    """The database, not the index, says what may be sent."""
    if not matches:
        return []
    rows = _sendable([match.id for match in matches])
    texts = {pk: text for pk, store, text in rows if store == setup.chat.store_id}
    return [
        Found(Note(NoteKind.FACT, each.id, "recalled"), texts[each.id], each) for each in matches if each.id in texts
    ]


def _telling_turns(
    setup: "Setup", text: str, noted: Noted, window: Sequence["Line"], first_depth: int, brought: list[Note]
) -> list[Found]:
    earlier = window[:-1] if window[-1].speaker != Speaker.CHARACTER else window
    turns = turn_index(setup.chat, setup.settings.embedding_model, first_depth, earlier)
    scores = turns.search(text, speakers=_speakers(setup))
    in_view = scores.ranked(4, scores.among([line.depth for line in earlier if line.speaker != Speaker.NUDGE]))
    telling = relevance.telling_turns(scores.ranked(16, scores.ids < first_depth), in_view)
    if not telling:
        return []

    found = old_turns(setup, text, telling, turns.index.language)
    # An excerpt that is already in the window, or a fact drawn from the turn, is in view as well.
    fact_ids = [id for kind, id in (*noted, *(note.key for note in brought)) if kind is NoteKind.FACT]
    covered = Source.objects.filter(message_id__in=[each.note.id for each in found])
    known = {message for message, fact in covered.values_list("message_id", "fact") if fact in fact_ids}
    known |= {id for kind, id in noted if kind is NoteKind.TURN}
    in_view += [each.match for each in found if each.note.id in known]
    fresh = [each for each in found if each.note.id not in known and relevance.adds_to(each.text, text, 0.1)]
    still = relevance.telling_turns([each.match for each in fresh], in_view)
    chosen: list[Found] = []
    for each in fresh:
        if each.match in still and all(relevance.adds_to(each.text, other.text, 0.4) for other in chosen):
            chosen.append(each)
    return chosen[:MOST_EXCERPTS]


def old_turns(setup: "Setup", text: str, matches: Sequence[Match], language: str) -> list[Found]:
    """Excerpts of those of the matched depths that may be sent."""
    if not matches:
        return []
    withheld = withheld_in(setup.chat.store_id, (setup.user_name, setup.char_name))
    messages = Message.objects.filter(chat=setup.chat, on_path=True, depth__in=[match.id for match in matches])
    by_depth = {turn.depth: turn for turn in _sendable_turns(setup, messages)}
    found = []
    for match in matches:
        if turn := by_depth.get(match.id):
            start, end = best_passage(turn.text, text, language, EXCERPT_BYTES)
            if (passage := turn.text[start:end]).strip() and not withheld.gives_away(passage):
                found.append(Found(Note(NoteKind.TURN, turn.pk, "recalled", f"{start}:{end}"), passage, match))
    return found


def excerpts(setup: "Setup", notes: Iterable[Note]) -> dict[Note, str]:
    """The text of each note of an old turn, as the message is now. One that may no longer be sent is left out."""
    notes = list(notes)
    withheld = withheld_in(setup.chat.store_id, (setup.user_name, setup.char_name))
    messages = Message.objects.filter(pk__in={note.id for note in notes})
    turns = {turn.pk: turn for turn in _sendable_turns(setup, messages)}
    texts = {}
    for note in notes:
        if turn := turns.get(note.id):
            start, end = map(int, note.detail.split(":"))
            if (passage := turn.text[start:end].strip()) and not withheld.gives_away(passage):
                quoted = f"{'…' * bool(start)}{passage}{'…' * bool(turn.text[end:].strip())}"
                texts[note] = f"{wording_for(language_of(passage)).memory} ({turn.name}): {quoted}"
    return texts


class _Turn(NamedTuple):
    pk: int
    depth: int
    name: str
    text: str


def _sendable_turns(setup: "Setup", messages: QuerySet[Message]) -> Iterator[_Turn]:
    # In any store, since a chat that changes its persona leaves its facts behind and keeps its messages.
    barred = Source.objects.filter(Q(fact__deleted=True) | Q(fact__secret=True), message_id=OuterRef("pk"))
    visible = messages.filter(~Exists(barred), hidden=False, deleted_at=None).exclude(speaker=Speaker.NUDGE)
    for pk, chat_id, depth, speaker, name, text in visible.values_list(
        "pk", "chat", "depth", "speaker", "name", "text"
    ):
        if chat_id != setup.chat.pk:
            continue
        is_reply = speaker == Speaker.CHARACTER
        if setup.scripts:  # What a script keeps out of the prompt stays out of an excerpt.
            scope = Scope(char=setup.char_name, user=setup.user_name)
            text = setup.scripts.apply(text, place="output" if is_reply else "input", stage="prompt", scope=scope)
        yield _Turn(pk, depth, name or (setup.char_name if is_reply else setup.user_name), text[:LONGEST_TURN])


def search_facts(store: Store, text: str, limit: int) -> list[int]:
    """The ids of the sendable facts that match best, for a person's own search."""
    index = fact_index(store.pk, site_settings().embedding_model)
    return [match.id for match in relevance.worth_showing(index.search(text).ranked(limit))] if index else []


def prepare(setup: "Setup") -> None:
    """Readies the chat's facts and old turns in the background."""
    setup.settings  # noqa: B018 - read here, so that the other thread finds it cached.

    def warm() -> None:
        for index in _indexes(setup):
            index.keep_up()

    background.soon((Kind.TURNS, setup.chat.pk), warm)


def wait_until_ready(setup: "Setup") -> None:
    if indexes := _indexes(setup):
        shelf.finish(indexes, setup.settings.embedding_model)


def _indexes(setup: "Setup") -> list[shelf.Shelved]:
    from chatapp.turns.window import first_depth

    chat, model = setup.chat, setup.settings.embedding_model
    indexes = [index] if (index := fact_index(chat.store_id, model)) else []
    if setup.settings.recall_old_turns and first_depth(chat):
        # The window too, since old turns are measured against it. Its last message may be a reply under way.
        depths = Message.objects.filter(chat=chat, on_path=True).order_by("-depth").values_list("depth", flat=True)
        indexes.append(turn_index(chat, model, (depths.first() or 1) - 1))
    return indexes


def _speakers(setup: "Setup") -> str:
    return f"{setup.user_name} {setup.char_name}"


@CompiledOnce
def _sendable(ids: Collection[int]) -> QuerySet[Fact, tuple[int, int, str]]:
    # Asked by id alone, so that the database does not walk the store.
    return Fact.objects.filter(facts.SENDABLE, pk__in=ids).values_list("pk", "store", "text")


@CompiledOnce
def _drawn_from(ids: Collection[int]) -> QuerySet[Source, tuple[int, int]]:
    return Source.objects.filter(fact__in=ids, live=True, fact__by_hand=False).values_list("fact", "message_id")
