"""Separates what is the same on every turn, and so can be cached, from what is not."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random
from typing import NamedTuple

from chatapp.macros.expand import Expansion, Piece, Variable, joined
from chatapp.macros.scope import Scope
from chatapp.macros.syntax import has_macros


class Split(NamedTuple):
    stable: str
    volatile: str = ""
    causes: tuple[str, ...] = ()  # Such as "{{time}}" and "{{getvar::mood}}".


def is_volatile(text: str, scope: Scope) -> bool:
    """Whether the text could expand differently on another turn. It leaves the scope untouched."""
    if "{{" not in text:
        return False
    trial = replace(
        scope, rng=Random(0), variables=dict(scope.variables), global_variables=dict(scope.global_variables)
    )
    return any(piece.causes for piece in Expansion(trial).pieces_of(text))


def split_head(texts: Iterable[str], scope: Scope) -> list[Split]:
    """Expands the texts once, in order, and takes out each paragraph or {{if}} block that is volatile.

    A variable is steady from where one of these texts gives it a steady value. What was stored never counts as steady,
    since any message could change it.
    """
    fixed: set[Variable] = set()
    return [
        _split(Expansion(scope, fixed=fixed).pieces_of(text)) if has_macros(text) else Split(text) for text in texts
    ]


def _split(pieces: list[Piece]) -> Split:
    causes = tuple(dict.fromkeys(cause for piece in pieces for cause in piece.causes))
    if not causes:
        return Split(joined(pieces))
    paragraphs: list[list[Piece]] = [[]]
    for piece in pieces:
        paragraphs[-1].append(piece)
        if piece.kind == "gap":
            paragraphs.append([])
    staying: list[Piece] = []
    moving: list[str] = []
    for paragraph in paragraphs:
        if any(piece.causes for piece in paragraph):
            moving.append(joined(paragraph).strip())
        else:
            staying += paragraph
    return Split(joined(staying).strip(), "\n\n".join(filter(None, moving)), causes)
