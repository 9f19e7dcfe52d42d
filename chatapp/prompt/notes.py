"""Notes: what the app tells the model inside a user message, marked off from the user's own words."""

import re
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

OPEN, CLOSE = "<notes>", "</notes>"
EXPLANATION = f"Text in {OPEN} is for you alone, not the user's words."
AGAIN = "again"  # Why an entry that belongs near the end was noted a second time.

_DELIMITER = re.compile(r"<(?=[\s/]*notes\b)", re.IGNORECASE)


class NoteKind(StrEnum):
    LORE = "lore"
    FACT = "fact"
    TURN = "turn"  # An excerpt of a message that has left the window.
    SUMMARY = "summary"
    DATE = "date"
    FENCE = "fence"


@dataclass(frozen=True, slots=True)
class Note:
    """A reference to a note. Its text is looked up for every request, so an edit or a deletion is obeyed at once."""

    kind: NoteKind
    id: int = 0
    # A short code for why it came, such as "key", "meaning" or "correction", and what goes with that.
    why: str = ""
    detail: str = ""

    @property
    def key(self) -> tuple[NoteKind, int]:
        return self.kind, self.id

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(**{**data, "kind": NoteKind(data["kind"])})


def disarm(text: str) -> str:
    """The text with anything that could pass for a delimiter made harmless."""
    return _DELIMITER.sub("‹", text)
