"""What goes to a model and what comes back, whatever the wire format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

Role = Literal["system", "user", "assistant", "tool"]

# Neighbouring sections of one role become one message, joined by this.
SECTION_GAP = "\n\n"


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, exactly as the model wrote it.


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Thinking:
    """A reply's thinking. Adapters send it back only where their provider requires it."""

    text: str = ""
    # Signed blocks and the like, which some providers want back unchanged within a tool round.
    opaque: tuple[Mapping[str, Any], ...] = ()


@dataclass(frozen=True, slots=True)
class Section:
    """One labelled piece of a prompt."""

    role: Role
    text: str
    kind: str = "message"  # What it is: "description", "lore", "message", "author's note"...
    source: str = ""  # Which one, such as the id of the entry. Never text that a person wrote.
    # False from the first section that the next request will not repeat. Cache markers go in front of it.
    stable: bool = True
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    thinking: Thinking | None = None


@dataclass(frozen=True, slots=True)
class ChatRequest:
    sections: tuple[Section, ...]
    # Room left for the reply. It is sent only to providers that insist on a limit.
    reserve: int = 1024
    # Only what the user set: temperature, top_p, top_k, top_a, min_p, the penalties, seed, max_tokens.
    sampling: Mapping[str, float | int] = field(default_factory=dict)
    stop: tuple[str, ...] = ()
    thinking: bool = False
    tools: tuple[Tool, ...] = ()
    session: str = ""  # An opaque name for the chat, for providers that route or partition their cache by one.


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts as reported. None is unknown, not zero. `prompt` includes cached and written tokens."""

    prompt: int | None = None
    cached: int | None = None
    written: int | None = None
    output: int | None = None  # Includes thinking.
    thinking: int | None = None
    cost: Decimal | None = None  # In US dollars, if the provider states it.


@dataclass(frozen=True, slots=True)
class TextDelta:
    text: str


@dataclass(frozen=True, slots=True)
class ThinkingDelta:
    text: str


@dataclass(frozen=True, slots=True)
class UsageReport:
    """The counts so far. A later report replaces an earlier one."""

    usage: Usage


@dataclass(frozen=True, slots=True)
class Finished:
    reason: Literal["stop", "length", "tool_calls"]
    tool_calls: tuple[ToolCall, ...] = ()
    opaque_thinking: tuple[Mapping[str, Any], ...] = ()


# A stream ends with Finished, or raises ProviderError.
StreamEvent = TextDelta | ThinkingDelta | UsageReport | Finished


class Problem(StrEnum):
    BAD_KEY = "bad_key"
    NO_MONEY = "no_money"
    BUSY = "busy"
    FILTERED = "filtered"
    TOO_LONG = "too_long"
    CUT_OFF = "cut_off"
    UNREACHABLE = "unreachable"
    REFUSED = "refused"


class ProviderError(Exception):
    """A failed call. The message is for the person chatting, and says what to do."""

    def __init__(
        self, problem: Problem, message: str, *, context: int | None = None, prompt_tokens: int | None = None
    ) -> None:
        super().__init__(message)
        self.problem = problem
        # With TOO_LONG, the sizes that the provider gave, if any.
        self.context = context
        self.prompt_tokens = prompt_tokens
