"""Which memories a turn brings, and the text of each. This runs on every turn."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from zoneinfo import ZoneInfo

from django.db.models import Exists, OuterRef, Q, QuerySet, Value

from chatapp.chats.models import Message
from chatapp.memories import recall
from chatapp.memories.choices import extraction_is_on
from chatapp.memories.models import Reading
from chatapp.prompt.notes import Note, NoteKind
from chatapp.site.queries import CompiledOnce
from chatapp.turns.history import Line
from chatapp.turns.setup import Setup
from memory import facts
from memory.models import Fact, Source, Summary
from memory.wording import WEEKDAYS, language_of, wording_for
from providers.tokens import count_tokens

Noted = Mapping[tuple[NoteKind, int], Note]

FENCE_REACH = 1000  # Tokens.
DATE_GAP = datetime.timedelta(hours=4)
MOST_PINNED = 100


def for_turn(
    setup: Setup,
    text: str,
    *,
    noted: Noted,
    tokens_since_fence: int | None,
    window: Sequence[Line],
    first_depth: int,
    now: datetime.datetime,
) -> list[Note]:
    """The notes that this turn adds, in order. `window` ends with the turn's own message."""
    dated = _date(setup, noted, window, now)
    standing = _summary(setup, first_depth, noted)
    store_id = setup.chat.store_id
    has_facts = store_id is not None and bool(_any_fact(store_id))
    in_use = has_facts or extraction_is_on(setup) or bool(_ids(noted.values(), NoteKind.SUMMARY))

    brought = {note.key: note for note in standing}
    if has_facts:
        for note in [*corrections(setup, noted.values()), *_pinned(setup)]:
            if note.key not in noted:
                brought.setdefault(note.key, note)
    notes = list(brought.values())
    if has_facts or first_depth:
        notes += recall.recall(setup, text, noted={*noted, *brought}, window=window, first_depth=first_depth)
    if has_facts and (quoted := [note for note in notes if note.kind is NoteKind.TURN]):
        sent = {*noted, *(note.key for note in notes)}
        notes += [note for note in corrections(setup, quoted) if note.key not in sent]
    fenced = notes or (in_use and (tokens_since_fence is None or tokens_since_fence > FENCE_REACH))
    closing = [*dated, *([Note(NoteKind.FENCE)] if fenced else [])]
    language = _language(text, window) if closing else ""
    return [*notes, *(replace(note, why=language) for note in closing)]


def for_opener(setup: Setup, first_depth: int) -> list[Note]:
    return [*_summary(setup, first_depth, {}), *_pinned(setup)]


def texts(setup: Setup, notes: Iterable[Note]) -> dict[Note, str]:
    """The text of each note but lore. One that must no longer be sent is left out."""
    notes = list(notes)
    store_id = setup.chat.store_id or 0
    # A superseded fact keeps its place in the prompt, and a later note corrects it.
    held = _held_facts(_ids(notes, NoteKind.FACT))
    sentences = {pk: (text, date) for pk, store, text, date in held if store == store_id}
    stories = dict(_held_summaries(store_id, _ids(notes, NoteKind.SUMMARY)))
    turns = [note for note in notes if note.kind is NoteKind.TURN]
    found = recall.excerpts(setup, turns) if turns else {}
    for note in notes:
        if note.kind is NoteKind.FACT and note.id in sentences:
            found[note] = fact_note(*sentences[note.id], correction=note.why == "correction")
        elif note.kind is NoteKind.SUMMARY and note.id in stories:
            found[note] = f"{wording_for(_language_of_stored(stories[note.id])).summary}: {stories[note.id]}"
        elif note.kind is NoteKind.DATE:
            found[note] = f"{wording_for(note.why).now}: {note.detail}"
        elif note.kind is NoteKind.FENCE:
            found[note] = wording_for(note.why).fence.format(user=setup.user_name)
    return found


def corrections(setup: Setup, notes: Collection[Note]) -> list[Note]:
    """The facts that replace these, or what was drawn from the old turns among them."""
    drawn = _facts_from(_ids(notes, NoteKind.TURN))
    newer = _superseding([*_ids(notes, NoteKind.FACT), *drawn])
    return [Note(NoteKind.FACT, pk, "correction") for pk, store in newer if store == setup.chat.store_id]


def fact_note(text: str, date: datetime.date, *, correction: bool = False) -> str:
    wording = wording_for(_language_of_stored(text))
    return f"{wording.correction if correction else wording.memory} ({date.isoformat()}): {text}"


def best_summary(store_id: int, chat_id: int, *, own: bool) -> Summary | None:
    """This chat's own newest, if that is wanted and exists; else the newest of another chat in its story."""
    holding = _holding(store_id)
    newest = holding.filter(chat_id=chat_id).order_by("depth", "pk").last() if own else None
    mixed = Reading.objects.filter(chat=OuterRef("chat_id"), mixed_since__lt=OuterRef("created"))
    return newest or holding.exclude(chat_id=chat_id).exclude(Exists(mixed)).order_by("pk").last()


def _holding(store_id: int) -> QuerySet[Summary]:
    on_path = Message.objects.filter(pk=OuterRef("message_id"), on_path=True)
    return Summary.objects.filter(Exists(on_path), store=store_id)


def _summary(setup: Setup, first_depth: int, noted: Noted) -> list[Note]:
    chat = setup.chat
    wanted = setup.settings.summaries or _taking_summary(chat.pk)
    best = best_summary(chat.store_id, chat.pk, own=first_depth > 0) if wanted and chat.store_id else None
    if best is None or best.flagged or (NoteKind.SUMMARY, best.pk) in noted:
        return []
    # One made for the next step waits for it, as long as the prompt already tells all that is out of view.
    told = Summary.objects.filter(pk__in=_ids(noted.values(), NoteKind.SUMMARY), flagged=False)
    if first_depth and told.filter(Q(chat_id=chat.pk, depth__gte=first_depth - 1)).exists():
        return []
    return [Note(NoteKind.SUMMARY, best.pk)]


def _pinned(setup: Setup) -> list[Note]:
    """Oldest first, up to an eighth of the context. The rest can still be recalled."""
    if setup.chat.store_id is None or setup.connection is None:
        return []
    room, notes = setup.context // 8, []
    for pk, text, date in _pinned_facts(setup.chat.store_id):
        room -= count_tokens(fact_note(text, date))
        if room < 0:
            break
        notes.append(Note(NoteKind.FACT, pk, "pinned"))
    return notes


def _date(setup: Setup, noted: Noted, window: Sequence[Line], now: datetime.datetime) -> list[Note]:
    if not setup.settings.real_dates:
        return []
    local = now.astimezone(ZoneInfo(setup.user.time_zone))
    last = noted.get((NoteKind.DATE, 0))
    if last and len(window) > 1 and now - window[-2].created < DATE_GAP:
        return []
    return [Note(NoteKind.DATE, detail=f"{WEEKDAYS[local.weekday()]} {local:%Y-%m-%d %H:%M}")]


def _language(text: str, window: Sequence[Line]) -> str:
    return language_of(" ".join([text[:400], *(message.text[:200] for message in window[-3:-1])]))


def _ids(notes: Iterable[Note], kind: NoteKind) -> list[int]:
    return [note.id for note in notes if note.kind is kind]


_language_of_stored = lru_cache(maxsize=2048)(language_of)


@CompiledOnce
def _any_fact(store_id: int) -> QuerySet[Fact, int]:
    return (
        Fact.objects.filter(store=store_id, deleted=False).exclude(text="").order_by().values_list("pk", flat=True)[:1]
    )


@CompiledOnce
def _taking_summary(chat_id: int) -> QuerySet[Reading, int]:
    return Reading.objects.filter(chat=chat_id, takes_summary=True).values_list("pk", flat=True)


@CompiledOnce
def _held_facts(ids: Collection[int]) -> QuerySet[Fact, tuple[int, int, str, datetime.date]]:
    held = Fact.objects.filter(pk__in=ids, live=True, deleted=False, secret=False)
    return held.values_list("pk", "store", "text", "date")


@CompiledOnce
def _held_summaries(store_id: int, ids: Collection[int]) -> QuerySet[Summary, tuple[int, str]]:
    return _holding(store_id).filter(pk__in=ids, flagged=False).values_list("pk", "text")


@CompiledOnce
def _superseding(ids: Collection[int]) -> QuerySet[Fact, tuple[int, int]]:
    # Starting from the few noted facts keeps the database from walking the store.
    links = facts.Supersession.objects.filter(to_fact__in=ids)
    return (
        Fact.objects.filter(facts.SENDABLE, pk__in=links.values("from_fact")).order_by("pk").values_list("pk", "store")
    )


@CompiledOnce
def _pinned_facts(store_id: int) -> QuerySet[Fact, tuple[int, str, datetime.date]]:
    # Asked apart and as a comparison, or SQLite walks the whole store.
    pins = Fact.objects.filter(store=store_id, pinned=Value(True)).values("pk")
    pinned = Fact.objects.filter(facts.SENDABLE, pk__in=pins).order_by("pk")
    return pinned.values_list("pk", "text", "date")[:MOST_PINNED]


@CompiledOnce
def _facts_from(message_ids: Collection[int]) -> QuerySet[Source, int]:
    return Source.objects.filter(message_id__in=message_ids, rewritten=False).values_list("fact", flat=True)
