"""A book made ready for scanning, so that a scan's work follows its hits and not the book's size."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ahocorasick_rs import AhoCorasick, Implementation

from lorebook.decorators import with_decorators_applied
from lorebook.keys import fold, has_macro, regex_parts, tidy
from lorebook.patterns import BadPattern, required_texts
from lorebook.values import LoreEntry, Source


class CompiledBook:
    def __init__(
        self,
        entries: Iterable[LoreEntry],
        *,
        id: int = 0,
        version: int = 0,
        name: str = "",
        resident: bool | None = None,
        by_meaning: bool = True,
    ) -> None:
        self.id, self.version, self.name, self.resident, self.by_meaning = id, version, name, resident, by_meaning
        self.entries = {entry.id: with_decorators_applied(entry) for entry in entries}
        everything = self.entries.values()
        enabled = [entry for entry in everything if entry.enabled]
        self.constants = tuple(entry for entry in enabled if entry.constant)
        self.findable_by_meaning = tuple(entry for entry in enabled if by_meaning and entry.findable_by_meaning)
        self.recursion_levels = {entry.recursion_level for entry in everything} - {0}
        self.deepest_scan = max((entry.scan_depth or 0 for entry in enabled), default=0)
        self.sources = {source for entry in enabled for source in entry.also_scan}

        # Primary keys that cannot be looked up until their macros are expanded, or at all.
        self.unindexed: dict[str, list[LoreEntry]] = defaultdict(list)
        by_needle: dict[str, list[LoreEntry]] = defaultdict(list)
        for entry in everything:
            for key in entry.keys:
                if not has_macro(key) and (needles := needles_of(tidy(key))):
                    for needle in needles:
                        by_needle[needle].append(entry)
                elif entry.enabled:
                    self.unindexed[key].append(entry)
        self._entries_by_needle = list(by_needle.values())
        self._automaton = AhoCorasick(by_needle, store_patterns=False, implementation=Implementation.ContiguousNFA)

    def touched_by(self, folded_text: str) -> list[LoreEntry]:
        """The entries of which a primary key may match the text."""
        hits = {hit[0] for hit in self._automaton.find_matches_as_indexes(folded_text, overlapping=True)}
        return [entry for hit in hits for entry in self._entries_by_needle[hit]]


def needles_of(key: str) -> list[str]:
    """Folded texts of which one occurs wherever the key matches. Empty if there is no telling."""
    texts = [key]
    if parts := regex_parts(key):
        try:
            required = required_texts(*parts)
        except BadPattern:
            required = (key,)
        # The key itself stays, in case it proves not to compile. Half of a surrogate pair cannot be looked up.
        texts = [key, *required] if required and all(text.isprintable() for text in required) else []
    needles = [fold(text) for text in texts]
    return needles if all(needles) else []


@dataclass(frozen=True, slots=True)
class AttachedBook:
    compiled: CompiledBook
    source: Source = Source.CHARACTER
