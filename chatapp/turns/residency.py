"""Where each lore entry rides: in the head, frozen into the turn that brought it, or in the tail."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from chatapp.chats.tree import Lineage
from chatapp.lore import meaning
from chatapp.lore.scanning import messages_needed, scan_turn
from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.macros.syntax import has_macros
from chatapp.macros.volatility import is_volatile
from chatapp.prompt.arrangement import Place, PlacedLore, as_examples
from chatapp.prompt.kinds import Kind
from chatapp.prompt.notes import AGAIN, Note, NoteKind
from chatapp.prompt.values import Piece, Slot
from chatapp.turns.history import Line
from chatapp.turns.scopes import scope_for, scratch
from chatapp.turns.setup import Setup
from chatapp.turns.state import TurnState, state_before
from lorebook.values import LoreEntry, Position, Scan, Why
from providers.tokens import count_tokens

if TYPE_CHECKING:
    from chatapp.turns.ledger import Ledger

NEAR_THE_END = (Position.NOTE_TOP, Position.NOTE_BOTTOM, Position.AT_DEPTH)
EXAMPLES = (Position.BEFORE_EXAMPLES, Position.AFTER_EXAMPLES)
# How far back an entry that its author placed near the end may be before it is noted again.
NEAR_TOKENS = 8000


class TurnLore:
    def __init__(self, setup: Setup, scope: Scope, line: Lineage, *, as_authored: bool) -> None:
        self.setup, self.line, self.as_authored = setup, line, as_authored
        self.scope = scratch(scope)
        self.books = {book.compiled.id: book.compiled for book in setup.books}

    def entry(self, pk: int) -> LoreEntry | None:
        return next((book.entries[pk] for book in self.books.values() if pk in book.entries), None)

    # Scanning

    def scan(self, lines: Sequence[Line], state: TurnState, *, generation: str, seed: str, text: str) -> Scan:
        """`text` is the user's new message, which is also searched by meaning."""
        setup = self.setup
        if not self.books:
            return Scan()
        spoken = [line for line in lines if line.text][-messages_needed(setup.books, setup.settings) - 1 :]
        scope = scratch(self.scope)
        return scan_turn(
            setup.books,
            settings=setup.settings,
            messages=[(line.name, line.text) for line in spoken],
            message_count=state.messages,
            replies_count=state.replies,
            generation=generation,
            timers=state.timers,
            character=setup.character,
            persona=setup.persona,
            authors_note=setup.chat.authors_note,
            context_tokens=self._budget_base,
            expand=lambda text: expand(text, scope),
            rng=Random(seed),
            greeting_index=state.greeting,
            suggested=meaning.suggest(setup, text) if text else (),
        )

    @cached_property
    def at_rest(self) -> Scan:
        """A scan of no chat at all. What it admits cannot depend on the turn, so it may stand in the head."""
        if not any(book.constants for book in self.books.values()):
            return Scan()
        setup = self.setup
        return scan_turn(
            setup.books,
            settings=setup.settings,
            messages=[],
            message_count=0,
            replies_count=0,
            generation="normal",
            timers=None,
            character=setup.character,
            persona=setup.persona,
            authors_note="",
            context_tokens=self._budget_base,
            expand=str,
            rng=Random(0),
            greeting_index=-1,
        )

    @cached_property
    def _budget_base(self) -> int:
        """The context less the reply; or less still where a big card would leave lore to crowd out the story."""
        if self.setup.connection is None:
            return 2**20
        card, usable = self.setup.card, self.setup.context - self.setup.reserve
        fixed = sum(map(count_tokens, (card.description, card.personality, card.scenario, card.system_prompt)))
        return max(0, min(usable, (usable - fixed) * 4 // 3))

    # Placing

    @cached_property
    def in_head(self) -> dict[int, LoreEntry]:
        entries = (item.entry for item in self.at_rest.in_prompt_order() if item.reason.why is Why.CONSTANT)
        return {entry.id: entry for entry in entries if self._belongs_in_head(entry)}

    def head(self) -> PlacedLore:
        return [
            (Place.AFTER_CARD if entry.position in NEAR_THE_END else Place(entry.position), self._piece(entry))
            for entry in self.in_head.values()
        ]

    def placed(self, scan: Scan) -> PlacedLore:
        """Every active entry at its author's position, for the "as authored" layout."""
        return [(Place(entry.position), self._piece(entry)) for entry in _placeable(scan)]

    def passing(self, scan: Scan) -> list[Piece]:
        """The active entries that ride in the tail, with their macros still in them."""
        entries = (entry for entry in _placeable(scan) if entry.id not in self.in_head)
        return [self._as_note(entry) for entry in entries if not self._is_resident(entry)]

    def frozen_with_macros(self, scan: Scan) -> list[Piece]:
        """The active entries that are sent as notes, and might set a variable."""
        entries = (entry for entry in _placeable(scan) if has_macros(entry.content))
        return [self._piece(entry) for entry in entries if self._may_be_frozen(entry)]

    def arrivals(self, scan: Scan, ledger: "Ledger") -> list[Note]:
        """The active, resident entries that the window lacks."""
        notes = []
        for item in scan.in_prompt_order():
            entry, key = item.entry, (NoteKind.LORE, item.entry.id)
            if not self._may_be_frozen(entry):
                continue
            if key not in ledger.noted:
                notes.append(Note(NoteKind.LORE, entry.id, item.reason.why, item.reason.detail))
            elif entry.position in NEAR_THE_END and (ledger.tokens_since(key) or 0) > NEAR_TOKENS:
                notes.append(Note(NoteKind.LORE, entry.id, AGAIN, item.reason.detail))
        return notes

    def _is_resident(self, entry: LoreEntry) -> bool:
        if entry.resident is not None:
            return entry.resident
        if entry.passing or (entry.constant and _is_last_word(entry)):
            return False
        return self._book_is_resident(entry) and not is_volatile(entry.content, self.scope)

    def _belongs_in_head(self, entry: LoreEntry) -> bool:
        # Volatile paragraphs leave the head on their own, and a constant example is an example like the card's.
        comes_and_goes = entry.passing and replace(entry, position=Position.BEFORE_CHARACTER).passing
        if entry.position == Position.OUTLET or comes_and_goes or _is_last_word(entry):
            return False
        if entry.position in NEAR_THE_END and not self._head_takes_late_lore:
            return False
        return self._book_is_resident(entry) if entry.resident is None else entry.resident

    @cached_property
    def _head_takes_late_lore(self) -> bool:
        """It borrows the place after the card, which a preset may have switched off."""
        return any(prompt.identifier == Slot.LORE_AFTER for prompt in self.setup.prompts.prompts)

    def _book_is_resident(self, entry: LoreEntry) -> bool:
        resident = self.books[entry.book_id].resident
        return self.setup.settings.lore_resident if resident is None else resident

    def _may_be_frozen(self, entry: LoreEntry) -> bool:
        return entry.position != Position.OUTLET and entry.id not in self.in_head and self._is_resident(entry)

    # Text

    def frozen_text(self, pk: int, line: Line | None, *, searched: bool = False) -> str:
        """An entry's text as of the message that holds it. Empty if it no longer belongs there."""
        entry = self.entry(pk)
        if entry is None or not entry.enabled or not self._admits(entry):
            return ""
        if not (searched or self._may_be_frozen(entry)):
            return ""
        text = self._as_note(entry).text
        if not has_macros(text):
            return text.strip()
        if not is_volatile(text, self.scope):
            return expand(text, self.scope).strip()
        # Its author wants it resident all the same, so its clock and its dice stop at that message.
        variables = state_before(self.line, line.depth).variables if line else {}
        now = line.created if line else self.setup.chat.created
        seed = f"{line.pk if line else 0} {pk}"
        return expand(
            text, scope_for(self.setup, now=now, seed=seed, variables=variables, lines=[line] if line else [])
        ).strip()

    def pointer_to(self, pk: int) -> str:
        entry = self.entry(pk)
        return f"“{entry.label}” is already above." if entry else ""

    def warnings(self, scan: Scan, ledger: "Ledger") -> list[str]:
        sent = () if self.as_authored else {*self.in_head, *(pk for kind, pk in ledger.noted if kind is NoteKind.LORE)}
        if not (cut := [entry.label for entry in scan.cut_constants if entry.id not in sent]):
            return []
        names = ", ".join(cut[:10]) + ("…" if len(cut) > 10 else "")
        return [
            _("The lore budget left out these constant entries: %(names)s. Raise it in Settings.") % {"names": names}
        ]

    def _admits(self, entry: LoreEntry) -> bool:
        character = self.setup.character
        vetoed = entry.decorators.dont_activate and not entry.decorators.activate
        return not vetoed and not entry.filtered_out((character.name, character.nickname), character.tags)

    def _piece(self, entry: LoreEntry) -> Piece:
        text = entry.content
        if self.setup.scripts:
            text = self.setup.scripts.apply(text, place="lore", stage="prompt", scope=scratch(self.scope))
        role = entry.role if entry.position == Position.AT_DEPTH and self.as_authored else "system"
        return Piece(Kind.LORE, text, str(entry.id), role, entry.depth)

    def _as_note(self, entry: LoreEntry) -> Piece:
        piece = self._piece(entry)
        if entry.position in EXAMPLES:
            return replace(piece, text=as_examples(piece.text, self.setup.prompts.example_line))
        return piece


def _placeable(scan: Scan) -> list[LoreEntry]:
    return [item.entry for item in scan.in_prompt_order() if item.entry.position != Position.OUTLET]


def _is_last_word(entry: LoreEntry) -> bool:
    return entry.position == Position.AT_DEPTH and entry.depth <= 1
