"""What a card or a preset costs again on every turn, in words."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from chatapp.accounts.models import User
from chatapp.characters.models import Character, CharacterChoices
from chatapp.macros.bounds import MacroLimit
from chatapp.presets.access import default_preset
from chatapp.presets.models import Preset
from chatapp.presets.scripts import changing_macros_of, scripts_for, unstable_depth_of
from chatapp.prompt.kinds import Kind
from chatapp.prompt.values import Slot
from chatapp.turns.overhead import TailPiece, tail_pieces
from lorebook.models import Entry

SLOT_NAMES: dict[str, Any] = {
    Slot.MAIN: gettext_lazy("Main prompt"),
    Slot.LORE_BEFORE: gettext_lazy("Lore before the character"),
    Slot.PERSONA: gettext_lazy("Persona"),
    Slot.DESCRIPTION: gettext_lazy("Description"),
    Slot.PERSONALITY: gettext_lazy("Personality"),
    Slot.SCENARIO: gettext_lazy("Scenario"),
    Slot.LORE_AFTER: gettext_lazy("Lore after the character"),
    Slot.EXAMPLES: gettext_lazy("Example dialogue"),
    Slot.HISTORY: gettext_lazy("Chat history"),
    Slot.POST_HISTORY: gettext_lazy("Instructions after the history"),
}
_KIND_NAMES = {
    Kind.SYSTEM_PROMPT: gettext_lazy("System prompt"),
    Kind.DEPTH_PROMPT: gettext_lazy("Note near the end"),
    **{Kind[slot.name]: SLOT_NAMES[slot] for slot in Slot if slot.name in Kind.__members__},
}
MOST_LINES = 100


class Line(NamedTuple):
    what: str
    why: str
    tokens: int | None  # None if it depends on the chat.


@dataclass(frozen=True, slots=True)
class Overhead:
    lines: list[Line] = field(default_factory=list)
    tokens: int = 0
    prompts: frozenset[str] = frozenset()  # The identifiers of the preset's prompts that are in it.
    problem: str = ""


def prompt_name(row: dict[str, Any]) -> str:
    return str(row["name"] or SLOT_NAMES.get(row["identifier"], row["identifier"]))


def overhead_of(
    user: User,
    character: Character | None = None,
    choices: CharacterChoices | None = None,
    preset: Preset | None = None,
) -> Overhead:
    preset = preset or (choices.preset if choices else None) or default_preset(user)
    try:
        pieces = sorted(tail_pieces(user, character, preset), key=lambda piece: -piece.tokens)
    except MacroLimit as error:
        return Overhead(problem=str(error))
    shown = pieces[:MOST_LINES]
    entries = Entry.objects.filter(pk__in=[piece.source for piece in shown if piece.kind is Kind.LORE and piece.source])
    names = {(Kind.LORE, str(entry.pk)): _("Lore: %(title)s") % {"title": entry} for entry in entries}
    for row in (preset or Preset()).prompts:
        names[Kind.PRESET, row["identifier"]] = _("Prompt: %(name)s") % {"name": prompt_name(row)}
    lines = [
        Line(
            names.get((piece.kind, piece.source)) or str(_KIND_NAMES.get(piece.kind, piece.kind)),
            _why(piece),
            piece.tokens,
        )
        for piece in shown
    ]
    for script in scripts_for(user, preset, character, choices).scripts:
        name = _("Script: %(name)s") % {"name": script.name}
        if macros := changing_macros_of(script):
            lines.append(Line(name, _because_of(", ".join(macros)), None))
        if depth := unstable_depth_of(script):
            why = ngettext(
                "It rewrites by depth, so the newest message is read again.",
                "It rewrites by depth, so the newest %(count)d messages are read again.",
                depth,
            )
            lines.append(Line(name, why % {"count": depth}, None))
    prompts = frozenset(piece.source for piece in pieces if piece.kind is Kind.PRESET)
    return Overhead(lines, sum(piece.tokens for piece in pieces), prompts)


def _because_of(macros: str) -> str:
    return _("It changes, because of %(macros)s.") % {"macros": macros}


def _why(piece: TailPiece) -> str:
    if "{{" in piece.cause:
        return _because_of(piece.cause)
    if piece.cause == "triggers":
        return _("It is sent only for some kinds of reply.")
    if piece.kind is Kind.LORE:
        return _("It is always active, and is placed near the end, left to chance or not resident.")
    return _("It is placed after the history, or at a depth in it.")
