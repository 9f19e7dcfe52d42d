"""The labels on a prompt's sections."""

from enum import StrEnum


class Kind(StrEnum):
    # From the preset. The source is the prompt's identifier.
    PRESET = "preset"
    NOTES_GUIDE = "notes_guide"
    START = "start"
    NUDGE = "nudge"  # The fixed line for going on or continuing.

    # From the card, the persona or the chat's overrides.
    SYSTEM_PROMPT = "system_prompt"
    DESCRIPTION = "description"
    PERSONALITY = "personality"
    SCENARIO = "scenario"
    EXAMPLES = "examples"
    POST_HISTORY = "post_history"
    DEPTH_PROMPT = "depth_prompt"
    PERSONA = "persona"
    AUTHORS_NOTE = "authors_note"

    # Notes. The source is the id in the note.
    LORE = "lore"
    FACT = "fact"
    TURN = "turn"
    SUMMARY = "summary"
    DATE = "date"
    FENCE = "fence"

    # The source is the message's id.
    MESSAGE = "message"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"

    # For one request only.
    STEER = "steer"
    INSTRUCTION = "instruction"
