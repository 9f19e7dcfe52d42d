"""The instruction that asks a model for a summary, and the reading of its answer."""

import re

from memory.extraction import ASIDE, without_thinking
from memory.likeness import words
from memory.models.facts import LONGEST_SUMMARY
from memory.wording import language_hint

FEWEST_WORDS = 3


def instruction(earlier: str, sample: str, most_words: int, *, open_end: bool) -> str:
    lines = [
        ASIDE,
        f"Summarize the story so far in at most {most_words} words of plain prose, in {language_hint(sample)}: what "
        "happened, how things stand between the characters, and what is still open. Leave out the card and the lore.",
    ]
    if open_end:
        lines.append("Stop before your own last message.")
    if earlier:
        lines.append(f"Keep what still matters from this earlier summary: {earlier}")
    return "\n".join([*lines, "Answer with the summary alone."])


def read_answer(answer: str, *, cut_off: bool) -> str:
    """Empty if it is no summary. One that was cut off keeps its whole sentences."""
    text = without_thinking(answer)
    if cut_off or len(text) > LONGEST_SUMMARY:
        text = text[:LONGEST_SUMMARY]
        text = text[: max((stop.end() for stop in re.finditer(r"[.!?。！？]", text)), default=0)]
    return text if len(words(text)) >= FEWEST_WORDS and ASIDE not in text else ""
