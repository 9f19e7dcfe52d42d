"""An entry's fields, as a world-info file and a card name them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from lorebook.formats.loose import flag, integer, number, text, texts
from lorebook.values import MAX_SCAN_DEPTH, Logic, Position

ROLES = ("system", "user", "assistant")
POSITION_NAMES = ("before_char", "after_char")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    in_world_info: str
    in_card: str  # A leading dot puts it in the entry's `extensions`.
    read: Callable[[Any], Any]
    write: Callable[[Any], Any] = lambda value: value


def _choice(count: int, names: tuple[str, ...] = ()) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        index = names.index(value) if value in names else integer(value, -1)
        if not 0 <= index < count:
            raise ValueError(_("a number from 0 to %(highest)d was expected") % {"highest": count - 1})
        return index

    return read


FIELDS = (
    Field("keys", "key", "keys", texts),
    Field("secondary_keys", "keysecondary", "secondary_keys", texts),
    Field("title", "comment", "comment", text),
    Field("content", "content", "content", text),
    Field("constant", "constant", "constant", flag),
    Field("selective", "selective", "selective", flag),
    Field("logic", "selectiveLogic", ".selectiveLogic", _choice(len(Logic))),
    Field("order", "order", "insertion_order", partial(integer, low=-(2**53), high=2**53)),
    Field("position", "position", ".position", _choice(len(Position), POSITION_NAMES)),
    Field("depth", "depth", ".depth", integer),
    Field("role", "role", ".role", lambda value: ROLES[_choice(len(ROLES), ROLES)(value)], ROLES.index),
    Field("outlet", "outletName", ".outlet_name", text),
    Field(
        "probability",
        "probability",
        ".probability",
        partial(number, high=100),
        lambda value: int(value) if value == int(value) else value,
    ),
    Field("use_probability", "useProbability", ".useProbability", flag),
    Field("scan_depth", "scanDepth", ".scan_depth", partial(integer, high=MAX_SCAN_DEPTH)),
    Field("case_sensitive", "caseSensitive", ".case_sensitive", flag),
    Field("whole_words", "matchWholeWords", ".match_whole_words", flag),
    Field("exclude_recursion", "excludeRecursion", ".exclude_recursion", flag),
    Field("prevent_recursion", "preventRecursion", ".prevent_recursion", flag),
    Field("recursion_level", "delayUntilRecursion", ".delay_until_recursion", integer),
    Field("group", "group", ".group", text),
    Field("group_override", "groupOverride", ".group_override", flag),
    Field("group_weight", "groupWeight", ".group_weight", integer),
    Field("group_scoring", "useGroupScoring", ".use_group_scoring", flag),
    Field("sticky", "sticky", ".sticky", integer),
    Field("cooldown", "cooldown", ".cooldown", integer),
    Field("delay", "delay", ".delay", integer),
    Field("ignore_budget", "ignoreBudget", ".ignore_budget", flag),
    Field("triggers", "triggers", ".triggers", texts),
)

# The members of `also_scan`, each with its switch in a world-info file and in a card.
SOURCES = {
    "persona": ("matchPersonaDescription", ".match_persona_description"),
    "description": ("matchCharacterDescription", ".match_character_description"),
    "personality": ("matchCharacterPersonality", ".match_character_personality"),
    "depth_prompt": ("matchCharacterDepthPrompt", ".match_character_depth_prompt"),
    "scenario": ("matchScenario", ".match_scenario"),
    "creator_notes": ("matchCreatorNotes", ".match_creator_notes"),
}

CARD_NAMES = {
    **{field.in_world_info: field.in_card for field in FIELDS},
    **dict(SOURCES.values()),
    "vectorized": ".vectorized",
    "automationId": ".automation_id",
    "displayIndex": ".display_index",
    "characterFilter": ".character_filter",
    "longtale": ".longtale",
}
