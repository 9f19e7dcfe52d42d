"""Requests beside the story, such as extraction and summaries, built so that they read the chat's own cache."""

from collections.abc import Sequence
from dataclasses import replace

from django.utils import timezone

from chatapp.chats import tree
from chatapp.chats.models import Chat, Checkpoint, Message
from chatapp.chats.tree import Lineage
from chatapp.prompt.assembler import Frame, Passage, assemble
from chatapp.prompt.kinds import Kind
from chatapp.prompt.notes import NoteKind, disarm
from chatapp.turns import framing, window
from chatapp.turns.history import History, Line, read_history
from chatapp.turns.ledger import Ledger
from chatapp.turns.planning import request_of, size_of_request
from chatapp.turns.residency import TurnLore
from chatapp.turns.scopes import scope_for
from chatapp.turns.setup import Setup, load_setup
from lorebook.values import LoreEntry
from providers.types import ChatRequest, Section


def after_chat(chat: Chat, instruction: str, *, setup: Setup | None = None) -> ChatRequest | None:
    """The chat's exact prefix plus one user message, or None if that does not fit."""
    setup = setup or load_setup(chat)
    history = read_history(tree.end(chat), context=setup.context)
    if history.unplaced:
        return None
    request = _request(setup, *_read(setup, history, window.current(setup, history)), instruction)
    return request if size_of_request(request) <= setup.capacity else None


def after_segment(
    chat: Chat, messages: Sequence[Message], instruction: str, *, setup: Setup | None = None
) -> ChatRequest:
    """The head and these messages alone, without their notes, plus one user message."""
    setup = setup or load_setup(chat)
    bare = [Line.of(message)._replace(notes=None, thinking="", seams=[], tool_rounds=[]) for message in messages]
    history = History(Lineage(), None, [line for line in bare if line.is_sent], {})
    return _request(setup, *_read(setup, history, Checkpoint(first_depth=0)), instruction)


def segment_room(chat: Chat, *, setup: Setup | None = None) -> int:
    """How many tokens `after_segment` has for its messages and its instruction together."""
    setup = setup or load_setup(chat)
    return setup.capacity - size_of_request(after_segment(chat, [], "", setup=setup))


def resident_entries(chat: Chat) -> list[LoreEntry]:
    """The entries that are frozen into the window, oldest first."""
    setup = load_setup(chat)
    if setup.connection is None:
        return []
    history = read_history(tree.end(chat), context=setup.context)
    _frame, ledger = _read(setup, history, window.current(setup, history))
    return [entry for kind, pk in ledger.noted if kind is NoteKind.LORE and (entry := ledger.lore.entry(pk))]


def _read(setup: Setup, history: History, checkpoint: Checkpoint) -> tuple[Frame, Ledger]:
    scope = scope_for(setup, now=timezone.now(), seed="aside", variables={}, lines=history.lines)
    lore = TurnLore(setup, scope, history.line, as_authored=False)
    frame = replace(framing.ledger_frame(setup, lore.head(), scope, "quiet"), tail=())
    ledger = Ledger(setup, lore, scope, frame.wording, history)
    ledger.read(checkpoint, answering=None)
    return frame if checkpoint.keeps_examples else frame.without_examples(), ledger


def _request(setup: Setup, frame: Frame, ledger: Ledger, instruction: str) -> ChatRequest:
    asked = Passage(0, [Section("user", disarm(instruction), Kind.INSTRUCTION, stable=False)])
    request = request_of(setup, assemble(frame, ledger.opener, [*ledger.passages, asked]))
    # Samplers and stop strings are no part of the prefix, and those chosen for a story would spoil an answer.
    return replace(request, sampling={}, stop=())
