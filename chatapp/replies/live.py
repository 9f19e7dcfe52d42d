"""A reply in flight, as its process holds it between saves."""

import asyncio
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from chatapp.chats.models import Status


@dataclass(slots=True, eq=False)
class LiveReply:
    pk: int
    chat_id: int
    lease: UUID | None
    text: str = ""
    thinking: str = ""
    # The lengths of the text and the thinking in the database, and in the last frame.
    saved: tuple[int, int] = (0, 0)
    shown: tuple[int, int] = (0, 0)
    halted_as: Status | None = None
    reading: asyncio.Timeout | None = None  # Set while the provider's stream is open.
    task: asyncio.Task[None] = field(init=False)

    @property
    def lengths(self) -> tuple[int, int]:
        return len(self.text), len(self.thinking)

    def halt(self, status: Status) -> None:
        """End the reply with the text so far. Only the stream is cut short, so what follows it still runs."""
        self.halted_as = self.halted_as or status
        if self.reading and not self.reading.expired():
            self.reading.reschedule(0)

    def frame(self) -> dict[str, Any]:
        """All that the database lacks, so that a tab which joins or misses a frame needs only the row and this."""
        # A save may have overtaken the last frame, and a tab that has heard them all must not need the row.
        offset, thinking_offset = map(min, self.saved, self.shown)
        self.shown = self.lengths
        return {
            "type": "reply.text",
            "message": self.pk,
            "offset": offset,
            "text": self.text[offset:],
            "thinking_offset": thinking_offset,
            "thinking": self.thinking[thinking_offset:],
        }
