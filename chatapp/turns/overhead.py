"""What a card or a preset makes a person pay for again on every turn."""

from typing import NamedTuple

from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.characters.models import Character
from chatapp.chats.models import Chat
from chatapp.chats.tree import Lineage
from chatapp.presets.models import Preset
from chatapp.prompt.kinds import Kind
from chatapp.turns import framing
from chatapp.turns.residency import TurnLore
from chatapp.turns.scopes import scope_for
from chatapp.turns.setup import Setup, persona_for
from providers.tokens import count_tokens


class TailPiece(NamedTuple):
    kind: Kind
    cause: str  # The macros that make it change, or "triggers". Empty if its author placed it near the end.
    tokens: int
    source: str  # A preset prompt's identifier, or an entry's id.


def tail_pieces(user: User, character: Character | None = None, preset: Preset | None = None) -> list[TailPiece]:
    """The tail of a first turn, in a chat that is never saved."""
    character = character or Character(pk=0, owner=user, name="Character")
    setup = Setup(Chat(pk=0, owner=user, character=character, persona=persona_for(user, character), preset=preset))
    scope = scope_for(setup, now=timezone.now(), seed="overhead", variables={})
    lore = TurnLore(setup, scope, Lineage(), as_authored=False)
    frame = framing.ledger_frame(setup, lore.head(), scope, "normal", passing=lore.passing(lore.at_rest))
    return [TailPiece(piece.kind, piece.cause, count_tokens(piece.text), piece.source) for piece in frame.tail]
