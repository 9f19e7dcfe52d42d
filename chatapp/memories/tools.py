"""The searches that a character may make before it answers."""

import sys
from dataclasses import replace
from random import Random

import orjson

from chatapp.chats.tree import DEEPEST, Lineage
from chatapp.lore.meaning import search_entries
from chatapp.lore.scanning import scan_turn
from chatapp.memories import recall
from chatapp.memories.notes import corrections
from chatapp.memories.recall_indexes import turn_index
from chatapp.prompt.notes import Note, NoteKind
from chatapp.turns.setup import Setup
from chatapp.turns.state import state_before
from chatapp.turns.window import first_depth
from lorebook.values import Why
from memory.search import relevance
from providers.types import Tool, ToolCall

PLACES = 5
RESIDENT = "resident"
_CANDIDATES = 40

_QUERY = {
    "type": "object",
    "properties": {"query": {"type": "string", "description": "A name, or a few words in the chat's language."}},
    "required": ["query"],
}
# Every request of a chat begins with these, so rewording one breaks every agentic chat's cache once.
TOOLS = (
    Tool("search_lore", "Look up the story world's people, places, things and rules.", _QUERY),
    Tool("search_memory", "Look up what you know of the user and of earlier conversations.", _QUERY),
)


def run_tool(setup: Setup, call: ToolCall, *, noted: recall.Noted) -> list[Note]:
    """The results, best first. What the prompt already holds is only pointed to, and takes no result's place."""
    search = {"search_lore": _lore, "search_memory": _memories}.get(call.name)
    query = _query_of(call)
    ranked = search(setup, query) if search and query else []
    pointers = [note for note in ranked if note.key in noted][:PLACES]
    new = [note for note in ranked if note.key not in noted][:PLACES]
    return [replace(note, why=RESIDENT if note in pointers else "tool") for note in ranked if note in pointers + new]


def _query_of(call: ToolCall) -> str:
    try:
        arguments = orjson.loads(call.arguments)
    except orjson.JSONDecodeError:
        return ""
    query = arguments.get("query") if isinstance(arguments, dict) else arguments
    return query.strip() if isinstance(query, str) else ""


def _lore(setup: Setup, query: str) -> list[Note]:
    matches = search_entries(setup, query, _CANDIDATES)
    allowed = _allowed_now(setup, [match.id for match in matches]) if matches else set()
    shown = relevance.worth_showing([match for match in matches if match.id in allowed])
    return [Note(NoteKind.LORE, match.id) for match in shown]


def _allowed_now(setup: Setup, entry_ids: list[int]) -> set[int]:
    """Delays, timers and filters hold for a search as for a key. The scanner knows them, so it is given no text."""
    state = state_before(Lineage(setup.chat.pk, DEEPEST), DEEPEST)
    scan = scan_turn(
        setup.books,
        settings=setup.settings.model_copy(update={"lore_budget_cap": 0}),
        messages=[],
        message_count=state.messages,
        replies_count=state.replies,
        generation="normal",
        timers=state.timers,
        character=setup.character,
        persona=setup.persona,
        authors_note="",
        context_tokens=sys.maxsize,
        expand=str,
        rng=Random(state.messages),
        suggested=entry_ids,
    )
    return {item.entry.id for item in scan.active if item.reason.why is not Why.CONSTANT}


def _memories(setup: Setup, query: str) -> list[Note]:
    found = recall.sendable_facts(setup, recall.fact_matches(setup, query))
    if setup.settings.recall_old_turns and (depth := first_depth(setup.chat)):
        turns = turn_index(setup.chat, setup.settings.embedding_model, depth)
        scores = turns.search(query)
        matches = scores.ranked(_CANDIDATES // 4, scores.ids < depth)
        found += recall.old_turns(setup, query, matches, turns.index.language)[: recall.MOST_EXCERPTS]
    found.sort(key=lambda each: -each.match.strength)
    notes = [each.note for each in found if each.match in relevance.worth_showing([found[0].match, each.match])]
    # First, so that an outdated excerpt never has a place while its correction has none.
    return list({note.key: note for note in (*corrections(setup, notes), *notes)}.values())
