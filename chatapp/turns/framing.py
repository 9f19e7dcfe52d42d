"""Expands a turn's macros once, and parts what can be cached from what cannot."""

from collections.abc import Iterable
from dataclasses import replace

from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.macros.volatility import split_head
from chatapp.prompt.arrangement import PlacedLore, arrange
from chatapp.prompt.assembler import Frame
from chatapp.prompt.values import Piece, PromptList
from chatapp.turns.scopes import scratch
from chatapp.turns.setup import Setup


def ledger_frame(
    setup: Setup,
    constants: PlacedLore,
    scope: Scope,
    generation: str,
    *,
    passing: Iterable[Piece] = (),
    frozen: Iterable[Piece] = (),
) -> Frame:
    """`passing` and `frozen` are the active lore. The frozen is sent as notes, and is here only to set variables."""
    arranged = arrange(setup.prompts, setup.card, constants, generation, card_first=True)
    steady = [piece for piece in arranged.before if not piece.cause]
    splits = list(zip(steady, split_head([piece.text for piece in steady], scope), strict=True))
    head = [replace(piece, text=split.stable.strip()) for piece, split in splits if split.stable.strip()]
    moved = [
        replace(piece, text=split.volatile, cause=", ".join(split.causes)) for piece, split in splits if split.volatile
    ]
    late = [*(piece for piece in arranged.before if piece.cause), *arranged.inside, *arranged.after]
    wording = _wording(setup.prompts, scope)
    expanded(frozen, scope)
    return Frame(wording, head, [*expanded(passing, scope), *moved, *expanded(late, scope)])


def authored_frame(setup: Setup, lore: PlacedLore, scope: Scope, generation: str) -> Frame:
    arranged = arrange(setup.prompts, setup.card, lore, generation)
    head, inside, tail = (expanded(pieces, scope) for pieces in (arranged.before, arranged.inside, arranged.after))
    return Frame(_wording(setup.prompts, scope), head, tail, inside, as_authored=True)


def expanded(pieces: Iterable[Piece], scope: Scope) -> list[Piece]:
    return [replace(piece, text=text) for piece in pieces if (text := expand(piece.text, scope).strip())]


def _wording(prompts: PromptList, scope: Scope) -> PromptList:
    """These lines stand in the history, so only their steady part is used, and none may be empty."""
    names = ("start_line", "go_on_line", "continue_line")
    splits = split_head([getattr(prompts, name) for name in names], scratch(scope))
    standard = PromptList()
    start, go_on, resume = (
        split.stable.strip() or getattr(standard, name) for name, split in zip(names, splits, strict=True)
    )
    return replace(prompts, start_line=start, go_on_line=go_on, continue_line=resume)
