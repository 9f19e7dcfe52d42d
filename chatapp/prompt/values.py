"""What people authored for a chat, as plain values."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from chatapp.prompt.kinds import Kind

AuthoredRole = Literal["system", "user", "assistant"]
USUAL_ORDER = 100


class Slot(StrEnum):
    """The places in a preset's list that the card, the lore or the chat fills. Values are SillyTavern's identifiers."""

    MAIN = "main"
    LORE_BEFORE = "worldInfoBefore"
    PERSONA = "personaDescription"
    DESCRIPTION = "charDescription"
    PERSONALITY = "charPersonality"
    SCENARIO = "scenario"
    LORE_AFTER = "worldInfoAfter"
    EXAMPLES = "dialogueExamples"
    HISTORY = "chatHistory"
    POST_HISTORY = "jailbreak"


# These only mark a place, and have no text of their own.
MARKERS = frozenset(Slot) - {Slot.MAIN, Slot.POST_HISTORY}


@dataclass(frozen=True, slots=True)
class PresetPrompt:
    identifier: str  # A Slot, or any other name for a prompt with its own text.
    text: str = ""
    role: AuthoredRole = "system"
    depth: int | None = None  # Set if it sits inside the history, this many messages from the end.
    order: int = USUAL_ORDER  # Among those at one depth, a higher one is nearer the end.
    triggers: tuple[str, ...] = ()  # The kinds of generation that it is for; empty means all.
    forbid_overrides: bool = False


STANDARD_PROMPTS = (
    PresetPrompt(Slot.MAIN, "You are {{char}} in a story with {{user}}. Write only {{char}}'s next reply."),
    *(PresetPrompt(slot) for slot in Slot if slot is not Slot.MAIN),
)


@dataclass(frozen=True, slots=True)
class PromptList:
    """A preset's enabled prompts, in order, and its wording for what surrounds them."""

    prompts: tuple[PresetPrompt, ...] = STANDARD_PROMPTS
    lore_format: str = "{0}"
    personality_format: str = "{{personality}}"
    scenario_format: str = "{{scenario}}"
    start_line: str = "[Start]"
    example_line: str = "[Example]"
    go_on_line: str = "[Go on.]"
    continue_line: str = "[Continue your last message from the exact point where it stops. Repeat nothing.]"
    draft_line: str = "[Write {{user}}'s next message, in their voice. Reply with that message alone.]"


@dataclass(frozen=True, slots=True)
class Card:
    """The texts of the card and the persona, under the chat's own overrides."""

    description: str = ""
    personality: str = ""
    scenario: str = ""
    examples: str = ""
    system_prompt: str = ""
    post_history: str = ""
    depth_prompt: str = ""
    depth_prompt_depth: int = 4
    depth_prompt_role: AuthoredRole = "system"
    persona: str = ""
    persona_depth: int | None = None
    authors_note: str = ""
    authors_note_depth: int = 4


@dataclass(frozen=True, slots=True)
class Piece:
    """A text that is not a message, and where its author put it."""

    kind: Kind
    text: str
    source: str = ""
    role: AuthoredRole = "system"
    depth: int = 0  # For one inside the history: how many messages follow it.
    cause: str = ""  # For one that left the head: what makes it change.
