"""Server-sent events, cut out of a stream of bytes that may break anywhere."""

from codecs import BOM_UTF8

LONGEST_EVENT = 4 << 20


class EventParser:
    """Gives each event's data. Both wire formats repeat an event's name inside its data, so names are skipped."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data = bytearray()
        self._after_cr = False
        # Lines that belong to no event. A server that answers 200 with plain JSON leaves its whole body here.
        self.stray = bytearray()

    def feed(self, chunk: bytes) -> list[str]:
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        events = []
        for piece in chunk.splitlines(keepends=True):
            self._line += piece
            if piece.endswith((b"\n", b"\r")):
                line = self._line.rstrip(b"\r\n").removeprefix(BOM_UTF8)
                self._line.clear()
                if line.startswith(b"data:"):
                    self._data += line[5:].removeprefix(b" ") + b"\n"
                elif not line and self._data:
                    events.append(self._data[:-1].decode(errors="replace"))
                    self._data.clear()
                elif not line.startswith((b":", b"event:", b"id:", b"retry:")):
                    self.stray += line
        if len(self._line) + len(self._data) + len(self.stray) > LONGEST_EVENT:
            raise ValueError("an event is too long")
        return events

    def close(self) -> list[str]:
        """The last event, if the server left out the blank line after it."""
        return self.feed(b"\n\n\n")
