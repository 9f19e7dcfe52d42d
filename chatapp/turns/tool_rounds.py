"""The searches that a character made before it answered, frozen as references."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from chatapp.prompt.notes import Note
from providers.types import ToolCall

MOST_ROUNDS = 3
MOST_SEARCHES_PER_ROUND = 4


@dataclass(frozen=True, slots=True)
class Search:
    call: ToolCall
    notes: tuple[Note, ...]


@dataclass(frozen=True, slots=True)
class ToolRound:
    at: int  # How much of the reply's text, and of its thinking, came before.
    thinking_at: int
    searches: tuple[Search, ...]
    opaque_thinking: tuple[Mapping[str, Any], ...] = ()
    last: bool = False

    @property
    def notes(self) -> list[Note]:
        return [note for search in self.searches for note in search.notes]

    def to_json(self) -> dict[str, Any]:
        calls = [{**asdict(each.call), "notes": [note.to_json() for note in each.notes]} for each in self.searches]
        return {
            "at": self.at,
            "thinking_at": self.thinking_at,
            "calls": calls,
            "opaque_thinking": list(self.opaque_thinking),
            "last": self.last,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        searches = tuple(
            Search(ToolCall(call["id"], call["name"], call["arguments"]), tuple(map(Note.from_json, call["notes"])))
            for call in data["calls"]
        )
        return cls(data["at"], data["thinking_at"], searches, tuple(data["opaque_thinking"]), data["last"])


def results_text(found: Sequence[str], *, last: bool) -> str:
    # Said in words, because withdrawing the tools would change the cached prefix.
    closing = ["[No more searches. Answer now.]"] if last else []
    return "\n\n".join([*(list(filter(None, found)) or ["Nothing found."]), *closing])
