"""What is taken out of a reply's text as it streams: inline thinking, and whatever follows a stop string."""

import re
from collections.abc import Sequence

from providers.types import TextDelta, ThinkingDelta


class _Finder:
    """Finds any of some strings in text that arrives in pieces."""

    def __init__(self, strings: Sequence[str], flags: int = 0) -> None:
        self._whole = re.compile("|".join(map(re.escape, strings)) or "(?!)", flags)
        self._fold = str.lower if flags & re.IGNORECASE else str
        self._strings = strings
        self._first = re.compile("|".join({re.escape(string[0]) for string in strings}) or "(?!)", flags)
        self._longest = max(map(len, strings), default=0)

    def split(self, text: str) -> tuple[str, bool, str]:
        """What is surely before a match, whether there is one, and what follows it or may be its beginning."""
        if found := self._whole.search(text):
            return text[: found.start()], True, text[found.end() :]
        for candidate in self._first.finditer(text, max(0, len(text) - self._longest)):
            end = self._fold(text[candidate.start() :])
            if any(string.startswith(end) for string in self._strings):
                return text[: candidate.start()], False, text[candidate.start() :]
        return text, False, ""


class TextSplitter:
    def __init__(self, tags: Sequence[str], stops: Sequence[str]) -> None:
        self._opening = _Finder([f"<{tag}>" for tag in tags], re.IGNORECASE)
        self._closing = _Finder([f"</{tag}>" for tag in tags], re.IGNORECASE)
        self._stops = _Finder(stops)
        self._maybe_tag = self._maybe_stop = ""
        self._thinking = self._has_text = self._trim = False
        self.stopped = False

    def feed(self, text: str) -> list[TextDelta | ThinkingDelta]:
        events: list[TextDelta | ThinkingDelta] = []
        found, self._maybe_tag = True, self._maybe_tag + text
        while found:
            before, found, self._maybe_tag = (self._closing if self._thinking else self._opening).split(self._maybe_tag)
            events += self._emit(before)
            if found:
                self._thinking = not self._thinking
                self._trim = not self._has_text  # The gap between the thinking and the reply belongs to neither.
        return events

    def close(self) -> list[TextDelta | ThinkingDelta]:
        events = self._emit(self._maybe_tag)
        if self._maybe_stop and not self.stopped:
            events.append(TextDelta(self._maybe_stop))
        self._maybe_tag = self._maybe_stop = ""
        return events

    def _emit(self, text: str) -> list[TextDelta | ThinkingDelta]:
        if self._trim and not self._thinking:
            text = text.lstrip()
        if not text or self.stopped:
            return []
        if self._thinking:
            return [ThinkingDelta(text)]
        self._trim, self._has_text = False, self._has_text or not text.isspace()
        text, self.stopped, self._maybe_stop = self._stops.split(self._maybe_stop + text)
        return [TextDelta(text)] if text else []
