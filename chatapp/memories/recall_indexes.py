"""Brings the indexes of a store's facts and a chat's turns up to date, reading only what has changed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import OuterRef, Subquery
from django.db.models.functions import Left

from chatapp.chats.models import Chat, Message, Speaker
from memory.models import Fact, Source, Store
from memory.models.vectors import Kind
from memory.search.documents import fact_document
from memory.search.shelf import Shelved, shelved
from memory.search.values import Document

if TYPE_CHECKING:
    from chatapp.turns.history import Line

# Older messages are remembered only through their facts. This many take about 30 MB.
MOST_TURNS = 20_000
LONGEST_TURN = 8000  # Characters.
# So many new facts get their meaning on the turn itself, at a millisecond each.
_EMBEDDED_AT_ONCE = 3


def fact_index(store_id: int | None, model: str) -> Shelved | None:
    """The store's sendable facts, or None if it never had any."""
    state = Store.objects.filter(pk=store_id).values_list("created", "version").first() if store_id else None
    if store_id is None or state is None or not state[1]:
        return None
    created, version = state
    facts = shelved(Kind.FACTS, store_id, model, created)
    with facts.lock:
        if facts.seen is None or facts.seen < version:
            documents, removed = _changed_facts(store_id, -1 if facts.seen is None else facts.seen)
            facts.index.update(documents, removed)
            if facts.seen is not None and len(documents) <= _EMBEDDED_AT_ONCE:
                facts.embed_now(documents)
            facts.seen = version
    return facts


def _changed_facts(store_id: int, seen: int) -> tuple[list[Document], list[int]]:
    changed = Fact.objects.filter(store=store_id, revision__gt=seen)
    said = Message.objects.filter(pk=OuterRef("message_id")).values(start=Left("text", LONGEST_TURN))
    sources = Source.objects.filter(fact__in=changed, live=True, rewritten=False).order_by("pk")
    turns = defaultdict(list)
    for fact_id, turn in sources.values_list("fact", Subquery(said)).iterator():
        turns[fact_id].append(turn or "")

    documents, removed = [], []
    rows = changed.values_list("pk", "text", "names", "date", "live", "superseded", "deleted", "secret")
    for pk, text, names, date, live, *barred in rows.iterator():
        if text and live and not any(barred):
            documents.append(fact_document(pk, text, names, date, turns.pop(pk, [])))
        else:
            removed.append(pk)
    return documents, removed


class _TurnsSeen(NamedTuple):
    # A message has one line of ancestors, so while this one is on the path, all above it are as they were read.
    message_id: int
    depth: int
    edits: int


def turn_index(chat: Chat, model: str, first_depth: int, window: Sequence["Line"] = ()) -> Shelved:
    """The messages above `first_depth` on the chat's path, and those of the window, each by its depth.

    Hidden and deleted ones are there too, since they may come back. Check every hit against the database.
    """
    turns = shelved(Kind.TURNS, chat.pk, model, chat.created)
    with turns.lock:
        seen: _TurnsSeen | None = turns.seen
        unmoved = seen and window and seen == (window[0].pk, window[0].depth, chat.edits)
        if not unmoved:
            _read_old_turns(turns, chat, window[0].depth if window else first_depth)
        held = turns.index.documents
        turns.index.update(
            Document(line.depth, line.text[:LONGEST_TURN])
            for line in window
            if line.speaker != Speaker.NUDGE
            and (line.depth not in held or held[line.depth].text != line.text[:LONGEST_TURN])
        )
    return turns


def _read_old_turns(turns: Shelved, chat: Chat, through: int) -> None:
    path = Message.objects.filter(chat=chat, on_path=True)
    seen: _TurnsSeen | None = turns.seen
    oldest = through - MOST_TURNS
    wanted = path.filter(depth__range=(oldest, through))
    parts = [wanted]
    if seen and path.filter(pk=seen.message_id).exists():
        parts = [path.filter(depth__range=(max(oldest, seen.depth + 1), through))]
        if seen.edits != chat.edits:
            parts.append(wanted.filter(edit__gt=seen.edits))

    documents, removed = {}, [depth for depth in turns.index.documents if depth < oldest] if oldest > 0 else []
    for part in parts:
        for depth, speaker, text in part.values_list("depth", "speaker", Left("text", LONGEST_TURN)).iterator():
            if speaker == Speaker.NUDGE:
                removed.append(depth)
            else:
                documents[depth] = Document(depth, text)
    turns.index.update(documents.values(), removed)
    anchor = path.filter(depth=through).values_list("pk", flat=True).first()
    turns.seen = _TurnsSeen(anchor or 0, through, chat.edits)
