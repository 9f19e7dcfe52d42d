"""Where a chat's window starts, and the checkpoint that moves it."""

from chatapp.chats import tree
from chatapp.chats.models import Chat, Checkpoint, Message
from chatapp.memories import notes as memory_notes
from chatapp.prompt.assembler import TOKENS_PER_SECTION, size_of, size_of_notes
from chatapp.prompt.kinds import Kind
from chatapp.prompt.notes import Note, NoteKind
from chatapp.prompt.stepping import Resident, step_window
from chatapp.turns.history import History, checkpoint_of
from chatapp.turns.ledger import Ledger
from chatapp.turns.setup import Setup
from chatapp.turns.state import TurnState
from providers.tokens import count_tokens


def first_depth(chat: Chat) -> int:
    """The depth of the oldest message that the model still reads."""
    last = tree.end(chat)
    checkpoint = checkpoint_of(tree.lineage(last)) if last else None
    return checkpoint.first_depth if checkpoint else 0


def current(setup: Setup, history: History) -> Checkpoint:
    """The checkpoint in force, or an unsaved one that keeps everything read."""
    if history.checkpoint and not history.unplaced:
        return history.checkpoint
    start = history.lines[0].depth if history.unplaced and history.lines else 0
    return _checkpoint(setup, start, [])


def same(one: Checkpoint, other: Checkpoint) -> bool:
    return all(
        getattr(one, name) == getattr(other, name)
        for name in ("first_depth", "opener", "keeps_examples", "notes_from_depth")
    )


def step(ledger: Ledger, old: Checkpoint, examples: int, spare: int, state: TurnState) -> tuple[Checkpoint, bool]:
    """An unsaved checkpoint, and whether it had to keep too few exchanges. `spare` is negative if over capacity."""
    movable = sum(size_of(passage.sections) + size_of_notes(passage.notes) for passage in ledger.passages)
    movable += size_of([piece for piece in ledger.opener if piece.kind is Kind.LORE])
    room = movable + spare - (0 if old.keeps_examples else examples)
    moved = step_window(ledger.passages, _residents(ledger, state), room=room, examples=examples)
    checkpoint = _checkpoint(ledger.setup, moved.first_depth, [ledger.noted[NoteKind.LORE, pk] for pk in moved.carried])
    checkpoint.keeps_examples = moved.keeps_examples
    checkpoint.notes_from_depth = max(moved.notes_from_depth, old.notes_from_depth)
    return checkpoint, moved.cramped


def _checkpoint(setup: Setup, start: int, carried: list[Note]) -> Checkpoint:
    opener = [*memory_notes.for_opener(setup, start), *(Note(note.kind, note.id, "carried") for note in carried)]
    return Checkpoint(
        chat=setup.chat, first_depth=start, opener=[note.to_json() for note in opener], context=setup.context
    )


def _residents(ledger: Ledger, state: TurnState) -> list[Resident]:
    """The entries that may be carried over, most recently triggered first."""
    turns = Message.objects.filter(
        ledger.history.line.where(), depth__gte=ledger.passages[0].depth, state__isnull=False
    )
    earlier = turns.order_by("-depth").values_list("state", flat=True)
    by_recency = dict.fromkeys([*state.fired, *(pk for each in earlier for pk in TurnState(**each or {}).fired)])
    # One that was found only by meaning or by a search was a guess for its turn, and is not carried.
    by_recency |= {
        pk: None for (kind, pk), note in ledger.noted.items() if kind is NoteKind.LORE and note.why == "carried"
    }
    return [
        Resident(pk, count_tokens(text) + TOKENS_PER_SECTION, ledger.depths[NoteKind.LORE, pk])
        for pk in by_recency
        if (NoteKind.LORE, pk) in ledger.noted and (text := ledger.lore.frozen_text(pk, None))
    ]
