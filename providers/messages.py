"""Sections merged into messages, with the places for cache markers. Both wire formats start from these."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from providers.profile import Json, Profile
from providers.types import SECTION_GAP, Role, Section, Thinking, ToolCall


@dataclass(slots=True)
class Message:
    role: Role
    stable: list[str] = field(default_factory=list)
    passing: list[str] = field(default_factory=list)  # What the next request will not repeat.
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    thinking: Thinking | None = None
    marked: bool = False

    @property
    def text(self) -> str:
        return SECTION_GAP.join(self.stable + self.passing)

    def parts(self, marker: Json) -> list[Json]:
        """The stable text is a part of its own, so that it has the same shape once the tail has gone."""
        parts: list[Json] = [
            {"type": "text", "text": SECTION_GAP.join(texts)} for texts in (self.stable, self.passing) if texts
        ]
        if self.marked:
            parts[0] |= marker
        return parts


def merge(sections: Sequence[Section], *, late_system: Role = "system") -> list[Message]:
    messages: list[Message] = []
    stable = True
    for section in sections:
        stable = stable and section.stable
        has_text = section.role == "tool" or bool(section.text and not section.text.isspace())
        if not (has_text or section.tool_calls):
            continue
        role = section.role
        if role == "system" and messages and (len(messages) > 1 or messages[0].role != "system"):
            role = late_system
        if not messages or messages[-1].role != role or role == "tool":
            messages.append(Message(role, tool_call_id=section.tool_call_id))
        message = messages[-1]
        if has_text:
            (message.stable if stable else message.passing).append(section.text)
        message.tool_calls += section.tool_calls
        message.thinking = section.thinking or message.thinking
    return messages


def mark(messages: Sequence[Message], profile: Profile) -> None:
    """Choose at most three places for markers.

    The head's serves other chats and outlives a window step. The last writes this turn. The one before it is there
    for an edit of the last message.
    """
    places = [each for each in messages if each.stable and (each.role != "assistant" or profile.marks_replies)]
    for message in places[:1] + places[-2:]:
        message.marked = True


def last_asked(messages: Sequence[Message]) -> int:
    """The place of the user's last message. Only the tool rounds after it are running, even if others never ended."""
    return max((number for number, message in enumerate(messages) if message.role == "user"), default=-1)


def cache_control(*, hour: bool) -> Json:
    return {"cache_control": {"type": "ephemeral", "ttl": "1h"} if hour else {"type": "ephemeral"}}
