"""Puts the preset, the card and the lore in the order that their authors chose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from chatapp.prompt.kinds import Kind
from chatapp.prompt.values import MARKERS, USUAL_ORDER, Card, Piece, PresetPrompt, PromptList, Slot

_EXAMPLE_START = re.compile(r"<START>", re.IGNORECASE)


class Place(IntEnum):
    """Where a lore entry asks to be. The numbers are those of world-info files."""

    BEFORE_CARD = 0
    AFTER_CARD = 1
    ABOVE_NOTE = 2
    BELOW_NOTE = 3
    AT_DEPTH = 4
    BEFORE_EXAMPLES = 5
    AFTER_EXAMPLES = 6


PlacedLore = Sequence[tuple[Place, Piece]]


@dataclass(slots=True)
class Arrangement:
    before: list[Piece] = field(default_factory=list)
    inside: list[Piece] = field(default_factory=list)  # Deepest first.
    after: list[Piece] = field(default_factory=list)


def arrange(
    prompts: PromptList, card: Card, lore: PlacedLore, generation: str, *, card_first: bool = False
) -> Arrangement:
    """Macros are left as they are. `lore` is in ascending order.

    With `card_first`, the card, persona and lore come before the history even where the preset lists them after it.
    """
    inside: list[tuple[int, Piece]] = []
    arranged = Arrangement()
    around = arranged.before
    for prompt in prompts.prompts:
        if prompt.identifier == Slot.HISTORY:
            around = arranged.after
        elif not prompt.triggers or generation in prompt.triggers:
            pieces = [piece for piece in _fill(prompt, prompts, card, lore) if piece.text.strip()]
            if prompt.triggers:
                pieces = [replace(piece, cause="triggers") for piece in pieces]
            if prompt.depth is not None:
                inside += [(prompt.order, replace(piece, depth=prompt.depth)) for piece in pieces]
            elif card_first and prompt.identifier in MARKERS:
                arranged.before += pieces
            else:
                around += pieces
    inside += [(USUAL_ORDER, piece) for piece in _insertions(card, lore) if piece.text.strip()]
    arranged.inside = [piece for _order, piece in sorted(inside, key=lambda item: (-item[1].depth, item[0]))]
    return arranged


def _fill(prompt: PresetPrompt, prompts: PromptList, card: Card, lore: PlacedLore) -> list[Piece]:
    def piece(kind: Kind, text: str) -> list[Piece]:
        return [Piece(kind, text, prompt.identifier if kind is Kind.PRESET else "", prompt.role)]

    match prompt.identifier:
        case Slot.MAIN if card.system_prompt.strip() and not prompt.forbid_overrides:
            return piece(Kind.SYSTEM_PROMPT, _put("original", prompt.text, card.system_prompt))
        case Slot.POST_HISTORY if card.post_history.strip() and not prompt.forbid_overrides:
            return piece(Kind.POST_HISTORY, _put("original", prompt.text, card.post_history))
        case Slot.DESCRIPTION:
            return piece(Kind.DESCRIPTION, card.description)
        case Slot.PERSONALITY:
            return piece(Kind.PERSONALITY, _formatted("personality", card.personality, prompts.personality_format))
        case Slot.SCENARIO:
            return piece(Kind.SCENARIO, _formatted("scenario", card.scenario, prompts.scenario_format))
        case Slot.PERSONA:
            return piece(Kind.PERSONA, _about_user(card) if card.persona_depth is None else "")
        case Slot.LORE_BEFORE:
            return _wrapped(_at(Place.BEFORE_CARD, lore), prompts.lore_format)
        case Slot.LORE_AFTER:
            return _wrapped(_at(Place.AFTER_CARD, lore), prompts.lore_format)
        case Slot.EXAMPLES:
            examples = [
                *_at(Place.BEFORE_EXAMPLES, lore),
                Piece(Kind.EXAMPLES, card.examples),
                *_at(Place.AFTER_EXAMPLES, lore),
            ]
            return [replace(example, text=as_examples(example.text, prompts.example_line)) for example in examples]
        case _:
            return piece(Kind.PRESET, prompt.text)


def _insertions(card: Card, lore: PlacedLore) -> list[Piece]:
    note = [*_at(Place.ABOVE_NOTE, lore), Piece(Kind.AUTHORS_NOTE, card.authors_note), *_at(Place.BELOW_NOTE, lore)]
    persona = [] if card.persona_depth is None else [Piece(Kind.PERSONA, _about_user(card), depth=card.persona_depth)]
    return [
        *persona,
        *_at(Place.AT_DEPTH, lore),
        Piece(Kind.DEPTH_PROMPT, card.depth_prompt, role=card.depth_prompt_role, depth=card.depth_prompt_depth),
        *(replace(piece, depth=card.authors_note_depth) for piece in note),
    ]


def _at(place: Place, lore: PlacedLore) -> list[Piece]:
    return [piece for where, piece in lore if where == place]


def _put(macro: str, value: str, text: str) -> str:
    # Done before expansion, so that each paragraph of the value is judged stable or volatile on its own.
    return re.sub(rf"\{{\{{\s*{macro}\s*\}}\}}", lambda _: value, text, flags=re.IGNORECASE)


def _formatted(macro: str, value: str, wording: str) -> str:
    return _put(macro, value, wording) if wording and value.strip() else value


def _about_user(card: Card) -> str:
    return card.persona.strip() and f"About {{{{user}}}}: {card.persona}"


def _wrapped(pieces: list[Piece], wording: str) -> list[Piece]:
    if pieces and "{0}" in wording:
        opening, closing = wording.split("{0}", 1)
        pieces[0] = replace(pieces[0], text=opening + pieces[0].text)
        pieces[-1] = replace(pieces[-1], text=pieces[-1].text + closing)
    return pieces


def as_examples(text: str, heading: str) -> str:
    blocks = filter(None, map(str.strip, _EXAMPLE_START.split(text)))
    return "\n\n".join(f"{heading}\n{block}".strip() for block in blocks)
