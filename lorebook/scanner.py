"""Which entries are active on a turn, and why. Values in, values out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from random import Random

from lorebook.compiling import AttachedBook, needles_of
from lorebook.groups import group_losers
from lorebook.matching import Matcher, Piece
from lorebook.timers import Clock
from lorebook.values import (
    MAX_SCAN_DEPTH,
    NO_DECORATORS,
    Active,
    LoreEntry,
    Reason,
    Scan,
    ScanSettings,
    Scene,
    Skipped,
    Source,
    Why,
)

_TIERS = {
    "merged": {Source.CHAT: 0, Source.PERSONA: 1, Source.CHARACTER: 2, Source.USER: 2},
    "character": {Source.CHAT: 0, Source.PERSONA: 1, Source.CHARACTER: 2, Source.USER: 3},
    "user": {Source.CHAT: 0, Source.PERSONA: 1, Source.CHARACTER: 3, Source.USER: 2},
}


def scan(
    books: Sequence[AttachedBook],
    scene: Scene,
    settings: ScanSettings,
    *,
    expand: Callable[[str], str],
    count_tokens: Callable[[str], int],
    rng: Random,
) -> Scan:
    return _Scanner(books, scene, settings, expand, count_tokens, rng).run()


def reach(books: Sequence[AttachedBook], settings: ScanSettings) -> int:
    """How many of the newest messages a scan may read."""
    widest = (settings.min_activations_depth_max or MAX_SCAN_DEPTH) if settings.min_activations else 0
    return min(MAX_SCAN_DEPTH, max(settings.depth, widest, *(book.compiled.deepest_scan for book in books)))


class _Pass(Enum):
    FIRST = auto()
    RECURSION = auto()
    WIDENING = auto()


class _Scanner:
    def __init__(
        self,
        books: Sequence[AttachedBook],
        scene: Scene,
        settings: ScanSettings,
        expand: Callable[[str], str],
        count_tokens: Callable[[str], int],
        rng: Random,
    ) -> None:
        self.scene, self.settings, self.expand, self.count_tokens, self.rng = scene, settings, expand, count_tokens, rng
        tiers = _TIERS[settings.book_order]
        self.books = {book.compiled.id: book.compiled for book in books}
        # A book that is attached twice ranks by the better of its places.
        self.tier = {id: min(tiers[book.source] for book in books if book.compiled.id == id) for id in self.books}
        self.matcher = Matcher(scene, settings, expand)
        self.clock = Clock(scene.timers, scene.message_count, self.entry_of)
        self.sticky = {entry.id: entry for entry in self.clock.kept_active()}
        self.closed_levels = sorted({level for book in self.books.values() for level in book.recursion_levels})
        self.open_level = self.closed_levels.pop(0) if self.closed_levels else 0

        self.active: dict[int, Active] = {}
        self.skipped: dict[int, Skipped] = {}
        self.settled: set[int] = set()  # Nothing that a later pass finds can change these entries' fate.
        self.taken_groups: set[str] = set()
        self.spent = 0
        self.over_budget = False

        # Only the entries that are waiting are ever looked at.
        self.waiting = {entry.id: entry for book in self.books.values() for entry in book.constants} | self.sticky
        self.late_needles: list[tuple[str, list[LoreEntry]]] = []
        self.unannounced: set[int] = set()  # Waiting only because nothing tells in advance whether they match.
        for book in self.books.values():
            for key, entries in book.unindexed.items():
                expanded = self.matcher.expanded(key)
                if needles := needles_of(expanded):
                    self.late_needles += [(needle, entries) for needle in needles]
                elif expanded:
                    self.unannounced |= {entry.id for entry in entries if entry.id not in self.waiting}
                    self.waiting |= {entry.id: entry for entry in entries}

    def entry_of(self, id: int) -> LoreEntry | None:
        return next((book.entries[id] for book in self.books.values() if id in book.entries), None)

    def run(self) -> Scan:
        depth = max([self.settings.depth, *(book.deepest_scan for book in self.books.values())])
        sources = sorted({name for book in self.books.values() for name in book.sources})
        self.look_through([*self.matcher.messages(depth), *map(self.matcher.source, sources), *self.matcher.notes])
        kind: _Pass | None = _Pass.FIRST
        passes = 0
        while kind:
            arrivals = self.admit(self.candidates(kind))
            passes += 1
            if passes == self.settings.max_recursion_steps or self.over_budget:
                break
            kind = self.next_pass(kind, [item for item in arrivals if not item.entry.prevent_recursion])
        self.admit(self.suggestions())
        return Scan(
            active=tuple(self.placed(item) for item in self.active.values()),
            skipped=tuple(sorted(self.skipped.values(), key=lambda item: self.rank(item.entry))),
            timers=self.clock.after(item.entry for item in self.active.values()),
            slow_keys=tuple(self.matcher.slow_keys.items()),
        )

    def look_through(self, pieces: Iterable[Piece]) -> None:
        text = "\x01".join(piece.folded for piece in pieces)
        touched = [entry for book in self.books.values() for entry in book.touched_by(text)]
        touched += [entry for needle, entries in self.late_needles if needle in text for entry in entries]
        self.waiting |= {entry.id: entry for entry in touched if entry.id not in self.settled}
        self.unannounced -= {entry.id for entry in touched}

    def next_pass(self, kind: _Pass, feeders: list[Active]) -> _Pass | None:
        settings, matcher = self.settings, self.matcher
        if settings.recursive:
            self.look_through(matcher.feed(feeders))
            if feeders or (kind is _Pass.WIDENING and matcher.has_recursion_text):
                return _Pass.RECURSION
        if (
            len(self.active) < settings.min_activations
            and matcher.depth <= len(self.scene.messages)
            and matcher.depth < (settings.min_activations_depth_max or MAX_SCAN_DEPTH)
        ):
            matcher.depth += 1
            self.look_through(matcher.messages(matcher.depth)[-1:])
            return _Pass.WIDENING
        if settings.recursive and self.closed_levels:
            self.open_level = self.closed_levels.pop(0)
            return _Pass.RECURSION
        return None

    def rank(self, entry: LoreEntry) -> tuple[bool, bool, int, int, int, int]:
        expendable = entry.decorators.ignore_on_max_context
        return entry.id not in self.sticky, expendable, self.tier[entry.book_id], -entry.order, entry.book_id, entry.uid

    def candidates(self, kind: _Pass) -> list[tuple[LoreEntry, Reason]]:
        self.matcher.sees_recursion = kind is _Pass.RECURSION
        found = []
        for entry in sorted(self.waiting.values(), key=self.rank):
            if barrier := self.barrier(entry):
                self.settle(entry, barrier)
            elif barrier := self.barrier_in_pass(entry, kind):
                self.note(entry, barrier)
            elif entry.constant or entry.id in self.sticky:
                found.append((entry, Reason(Why.CONSTANT if entry.constant else Why.STICKY)))
            elif hit := self.matcher.first_hit(entry, entry.keys):
                self.unannounced.discard(entry.id)
                if objection := self.matcher.objection(entry):
                    self.note(entry, objection)
                else:
                    found.append((entry, hit.reason()))
            elif miss := self.matcher.near_miss(entry):
                self.skipped[entry.id] = Skipped(entry, miss)
        return found

    def suggestions(self) -> list[tuple[LoreEntry, Reason]]:
        found = []
        for entry in map(self.entry_of, dict.fromkeys(self.scene.suggested)):
            if not entry or entry.id in self.settled:
                continue
            if entry.findable_by_meaning and self.books[entry.book_id].by_meaning and not self.barrier(entry):
                found.append((entry, Reason(Why.MEANING)))
        return found

    def barrier(self, entry: LoreEntry) -> Reason | None:
        """What keeps the entry out of this whole scan, whatever its keys find."""
        scene = self.scene
        if not entry.enabled:
            return Reason(Why.DISABLED)
        if entry.triggers and scene.generation not in entry.triggers:
            return Reason(Why.GENERATION, ", ".join(entry.triggers))
        if entry.filtered_out(scene.character_names, scene.character_tags):
            return Reason(Why.FILTER, ", ".join(entry.filter_names + entry.filter_tags))
        if entry.delay and scene.message_count < entry.delay:
            return Reason(Why.DELAY, str(entry.delay))
        if entry.cooldown and self.clock.holds("cooldown", entry) and entry.id not in self.sticky:
            return Reason(Why.COOLDOWN)
        if entry.decorators is not NO_DECORATORS and (decorator := self.forbidding_decorator(entry)):
            return Reason(Why.DECORATOR, f"@@{decorator}")
        return None

    def forbidding_decorator(self, entry: LoreEntry) -> str:
        rules, scene = entry.decorators, self.scene
        forbidden = {
            "dont_activate": rules.dont_activate,
            "activate_only_after": scene.replies_count < rules.activate_only_after,
            "activate_only_every": scene.replies_count % (rules.activate_only_every or 1) != 0,
            "dont_activate_after_match": rules.dont_activate_after_match and self.clock.holds("fired", entry),
            "is_greeting": rules.is_greeting not in (None, scene.greeting_index),
            "is_user_icon": rules.is_user_icon.casefold() not in ("", scene.persona_name.casefold()),
        }
        return "" if rules.activate else next((name for name, forbids in forbidden.items() if forbids), "")

    def barrier_in_pass(self, entry: LoreEntry, kind: _Pass) -> Reason | None:
        if entry.id in self.sticky:
            return None
        if entry.recursion_level and (kind is not _Pass.RECURSION or entry.recursion_level > self.open_level):
            return Reason(Why.NEEDS_RECURSION)
        if entry.exclude_recursion and kind is _Pass.RECURSION:
            # What kept it out of an earlier pass says more.
            return self.skipped[entry.id].reason if entry.id in self.skipped else Reason(Why.NO_RECURSION)
        return None

    def admit(self, candidates: list[tuple[LoreEntry, Reason]]) -> list[Active]:
        """Put the candidates through groups, chance and the budget, and return those that become active."""
        losers = group_losers(
            [entry for entry, _ in candidates],
            sticky=self.sticky,
            taken=self.taken_groups,
            score=self.matcher.score,
            scoring=self.settings.use_group_scoring,
            rng=self.rng,
        )
        arrivals = []
        spent = self.spent
        for entry, reason in candidates:
            if entry.id in losers:
                self.note(entry, Reason(Why.GROUP, losers[entry.id]))
            elif self.over_budget and not entry.ignore_budget:
                self.settle(entry, Reason(Why.BUDGET))
            elif entry.left_to_chance and entry.id not in self.sticky and self.rng.random() * 100 >= entry.probability:
                self.settle(entry, Reason(Why.CHANCE, f"{entry.probability:g}%"))
            else:
                text = self.expand(entry.content)
                tokens = 0 if self.settings.budget is None else self.count_tokens(text)
                spent += tokens
                if self.settings.budget is not None and spent >= self.settings.budget and not entry.ignore_budget:
                    self.over_budget = True
                    self.settle(entry, Reason(Why.BUDGET))
                    continue
                # As in SillyTavern, whose books are tuned to it: text that feeds no recursion is not carried over.
                self.spent += 0 if entry.prevent_recursion else tokens
                self.taken_groups.update(entry.groups)
                self.settle(entry, None)
                self.active[entry.id] = Active(entry, text, reason)
                arrivals.append(self.active[entry.id])
        return arrivals

    def note(self, entry: LoreEntry, reason: Reason) -> None:
        if entry.id not in self.unannounced:
            self.skipped[entry.id] = Skipped(entry, reason)

    def settle(self, entry: LoreEntry, refusal: Reason | None) -> None:
        self.settled.add(entry.id)
        self.waiting.pop(entry.id, None)
        if refusal:
            self.note(entry, refusal)
        else:
            self.skipped.pop(entry.id, None)

    def placed(self, item: Active) -> Active:
        from_start = item.entry.decorators.reverse_depth
        if from_start is None:
            return item
        return replace(item, entry=replace(item.entry, depth=max(0, self.scene.message_count - from_start)))
