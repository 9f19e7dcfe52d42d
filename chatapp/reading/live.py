"""One tab's copy of the reply that is being written."""

from typing import Any

from chatapp.chats.models import Message
from chatapp.reading.display import Display
from chatapp.reading.streaming import Cutter


class LiveReply:
    def __init__(self, message_id: int) -> None:
        self.id = message_id
        self.text = self.thinking = ""
        self._early: dict[str, Any] | None = None  # An event that came with a gap before it.
        self.start_over()

    def start_over(self) -> None:
        """The tab has drawn the message anew, so the next frame must hold all of it."""
        self._cutter = Cutter()
        self._drawn: tuple[int, int] | None = None

    def catch_up(self, stored: Message) -> None:
        self.text = max(self.text, stored.text, key=len)
        self.thinking = max(self.thinking, stored.thinking, key=len)
        if self._early:
            self.hear(self._early)

    def hear(self, event: dict[str, Any]) -> bool:
        """False if something was missed, which only the database can supply."""
        if event["offset"] > len(self.text) or event["thinking_offset"] > len(self.thinking):
            self._early = event
            return False
        self._early = None
        # An event may arrive after the database has already told more.
        self.text += event["text"][len(self.text) - event["offset"] :]
        self.thinking += event["thinking"][len(self.thinking) - event["thinking_offset"] :]
        return True

    @property
    def has_news(self) -> bool:
        return (len(self.text), len(self.thinking)) != (self._drawn or (0, 0))

    def frame(self, display: Display) -> dict[str, Any]:
        """What the tab must add. Its cost does not depend on how much came before."""
        drawn, text, thinking = self._drawn, self.text, self.thinking
        self._drawn = len(text), len(thinking)
        pieces, tail = self._cutter.advance(text)
        return {
            "type": "text",
            "message": self.id,
            "anew": drawn is None,
            "pieces": [[display.text(piece.text), piece.runs_on] for piece in pieces],
            "tail": display.text(tail),
            "thinking": thinking[drawn[1] if drawn else 0 :],
        }
