"""The texts of one scan, and where in them an entry's keys match."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import regex

from lorebook.keys import fold, has_macro, key_regex, occurs_as_word, tidy
from lorebook.values import MAX_SCAN_DEPTH, Active, Logic, LoreEntry, Reason, ScanSettings, Scene, Why

SECONDS_PER_REGEX = 0.05
SECONDS_PER_SCAN = 0.25
_LONGEST_CHAIN = 8


class Piece:
    """A message, a note or an active entry's text. No plain key matches across two of them."""

    __slots__ = ("folded", "lowered", "origin", "text")

    def __init__(self, text: str, origin: Active | None = None) -> None:
        self.text = tidy(text)
        self.lowered = self.text.lower()
        self.folded = fold(self.text)
        self.origin = origin


@dataclass(frozen=True, slots=True)
class Hit:
    key: str
    origin: Active | None = None  # The entry in whose text it was found, if not in the chat.

    def reason(self) -> Reason:
        if self.origin is None:
            return Reason(Why.KEY, self.key)
        chain = (*self.origin.reason.chain, self.origin.entry.label)
        return Reason(Why.RECURSION, self.key, chain[-_LONGEST_CHAIN:])


class Matcher:
    def __init__(self, scene: Scene, settings: ScanSettings, expand: Callable[[str], str]) -> None:
        self.scene, self.settings = scene, settings
        self.depth = settings.depth
        self.sees_recursion = False
        self.slow_keys: dict[int, str] = {}
        self.notes = [Piece(expand(note)) for note in scene.notes if note]
        self.source = cache(lambda name: Piece(expand(scene.sources.get(name, ""))))
        self.expanded = cache(lambda key: tidy(expand(key) if has_macro(key) else key))
        self._messages: list[Piece] = []
        self._fed: list[Piece] = []
        self._fed_by_pass: list[str] = []
        self._joined: dict[tuple[int, tuple[str, ...], int], str] = {}
        self._timed_out: set[str] = set()
        self._seconds_left = SECONDS_PER_SCAN

    def messages(self, depth: int) -> list[Piece]:
        """The newest messages, newest first."""
        depth = min(depth, len(self.scene.messages), MAX_SCAN_DEPTH)
        for age in range(len(self._messages), depth):
            name, text = self.scene.messages[-1 - age]
            self._messages.append(Piece(f"{name}: {text}" if self.settings.include_names and name else text))
        return self._messages[:depth]

    def feed(self, arrivals: Sequence[Active]) -> list[Piece]:
        """Add the text of one pass's entries to what recursion sees."""
        pieces = [Piece(item.text, item) for item in arrivals if item.text]
        if pieces:
            self._fed += pieces
            self._fed_by_pass.append("\n".join(piece.text for piece in pieces))
        return pieces

    @property
    def has_recursion_text(self) -> bool:
        return bool(self._fed)

    def first_hit(self, entry: LoreEntry, keys: Iterable[str]) -> Hit | None:
        """A hit in the chat if there is one, as that is the better reason."""
        found = None
        for key in keys:
            if (hit := self.find(entry, key)) and hit.origin is None:
                return hit
            found = found or hit
        return found

    def objection(self, entry: LoreEntry) -> Reason | None:
        """What the entry's secondary keys, and those in its decorators, have against it."""
        if hit := self.first_hit(entry, entry.decorators.exclude_keys):
            return Reason(Why.VETO, hit.key)
        for keys in entry.decorators.additional_keys:
            if not self.first_hit(entry, keys):
                return Reason(Why.SECONDARY, ", ".join(keys))
        if not (entry.selective and entry.secondary_keys):
            return None
        found = [key for key in entry.secondary_keys if self.find(entry, key)]
        missing = [key for key in entry.secondary_keys if key not in found]
        if (entry.logic == Logic.AND_ANY and not found) or (entry.logic == Logic.AND_ALL and missing):
            return Reason(Why.SECONDARY, ", ".join(missing))
        if (entry.logic == Logic.NOT_ANY and found) or (entry.logic == Logic.NOT_ALL and not missing):
            return Reason(Why.VETO, ", ".join(found))
        return None

    def score(self, entry: LoreEntry) -> int:
        if not entry.keys:
            return 0
        primary = sum(1 for key in entry.keys if self.find(entry, key))
        secondary = sum(1 for key in entry.secondary_keys if self.find(entry, key))
        counts = entry.logic == Logic.AND_ANY or (
            entry.logic == Logic.AND_ALL and secondary == len(entry.secondary_keys)
        )
        return primary + secondary * counts

    def near_miss(self, entry: LoreEntry) -> Reason | None:
        """Why none of the entry's keys matched, if one came close."""
        if entry.id in self.slow_keys:
            return Reason(Why.TIMEOUT, self.slow_keys[entry.id])
        for key in map(self.expanded, entry.keys):
            lowered = key.lower()
            holders = [piece for piece in self._pieces(entry) if key and lowered in piece.lowered]
            if holders:
                wrong_case = self._minds_case(entry) and not any(key in piece.text for piece in holders)
                return Reason(Why.CASE if wrong_case else Why.INSIDE_WORD, key)
            if key and any(lowered in piece.lowered for piece in self._messages):
                return Reason(Why.TOO_FAR_BACK, key)
        return None

    def find(self, entry: LoreEntry, written_key: str) -> Hit | None:
        key = self.expanded(written_key)
        if not key:
            return None
        if key.startswith("/") and (pattern := key_regex(key)):
            return self._find_regex(entry, key, pattern)
        minds_case = self._minds_case(entry)
        whole_words = self.settings.match_whole_words if entry.whole_words is None else entry.whole_words
        needle = key if minds_case else key.lower()
        for piece in self._pieces(entry):
            text = piece.text if minds_case else piece.lowered
            if needle in text and (not whole_words or occurs_as_word(needle, text)):
                return Hit(key, piece.origin)
        return None

    def _minds_case(self, entry: LoreEntry) -> bool:
        return self.settings.case_sensitive if entry.case_sensitive is None else entry.case_sensitive

    def _depth_of(self, entry: LoreEntry) -> int:
        return self.depth if entry.scan_depth is None else entry.scan_depth

    def _own_pieces(self, entry: LoreEntry) -> list[Piece]:
        return [*self.messages(self._depth_of(entry)), *map(self.source, entry.also_scan), *self.notes]

    def _pieces(self, entry: LoreEntry) -> list[Piece]:
        return self._own_pieces(entry) + (self._fed if self.sees_recursion else [])

    def _whole_text(self, entry: LoreEntry, passes: int) -> str:
        """As authors' patterns expect it: each piece opens with U+0001, so that `\\x01Name:` finds a speaker."""
        name = (self._depth_of(entry), entry.also_scan, passes)
        if name not in self._joined:
            texts = [piece.text for piece in self._own_pieces(entry)] + self._fed_by_pass[:passes]
            self._joined[name] = "\n".join(f"\x01{text}" for text in texts)
        return self._joined[name]

    def _find_regex(self, entry: LoreEntry, key: str, pattern: regex.Pattern[str]) -> Hit | None:
        passes = len(self._fed_by_pass) if self.sees_recursion else 0
        found = self._search(entry, key, pattern, self._whole_text(entry, passes))
        if found is None:
            return None
        if found.end() <= len(self._whole_text(entry, 0)):
            return Hit(key)
        return Hit(key, next((piece for piece in self._fed if found[0] in piece.text), self._fed[-1]).origin)

    def _search(self, entry: LoreEntry, key: str, pattern: regex.Pattern[str], text: str) -> regex.Match[str] | None:
        if key not in self._timed_out and self._seconds_left > 0:
            started = time.thread_time()
            try:
                return pattern.search(text, timeout=SECONDS_PER_REGEX, concurrent=False)
            except TimeoutError:
                self._timed_out.add(key)
            finally:
                self._seconds_left -= time.thread_time() - started
        # A key that was never tried, because others had used up the scan's time, is not to blame.
        if key in self._timed_out:
            self.slow_keys[entry.id] = key
        return None
