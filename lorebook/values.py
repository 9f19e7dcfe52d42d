"""What goes into a scan and what comes out, as plain values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, Literal

Role = Literal["system", "user", "assistant"]
Timers = dict[str, dict[str, Any]]

GENERATIONS = ("normal", "continue", "impersonate", "swipe", "regenerate", "quiet")
MAX_SCAN_DEPTH = 1000


class Position(IntEnum):
    """Numbered as in world-info files."""

    BEFORE_CHARACTER = 0
    AFTER_CHARACTER = 1
    NOTE_TOP = 2
    NOTE_BOTTOM = 3
    AT_DEPTH = 4
    BEFORE_EXAMPLES = 5
    AFTER_EXAMPLES = 6
    OUTLET = 7


class Logic(IntEnum):
    """What an entry asks of its secondary keys. Numbered as in world-info files."""

    AND_ANY = 0
    NOT_ALL = 1
    NOT_ANY = 2
    AND_ALL = 3


class Source(StrEnum):
    """What a book is attached to."""

    CHAT = "chat"
    PERSONA = "persona"
    CHARACTER = "character"
    USER = "user"


@dataclass(frozen=True, slots=True)
class Decorators:
    """The conditions that an entry's leading `@@` lines set, where no ordinary field says the same."""

    activate: bool = False
    dont_activate: bool = False
    activate_only_after: int = 0
    activate_only_every: int = 0
    keep_activate_after_match: bool = False
    dont_activate_after_match: bool = False
    additional_keys: tuple[tuple[str, ...], ...] = ()  # One of each line's keys must match.
    exclude_keys: tuple[str, ...] = ()
    reverse_depth: int | None = None
    is_greeting: int | None = None
    is_user_icon: str = ""
    ignore_on_max_context: bool = False


NO_DECORATORS = Decorators()


@dataclass(frozen=True, slots=True)
class LoreEntry:
    id: int
    book_id: int = 0
    uid: int = 0
    title: str = ""
    content: str = ""
    enabled: bool = True
    constant: bool = False
    keys: tuple[str, ...] = ()
    secondary_keys: tuple[str, ...] = ()
    selective: bool = True
    logic: int = Logic.AND_ANY
    resident: bool | None = None  # None follows the book.
    by_meaning: bool = True

    order: int = 100
    position: int = Position.BEFORE_CHARACTER
    depth: int = 4
    role: Role = "system"
    outlet: str = ""
    ignore_budget: bool = False

    scan_depth: int | None = None
    case_sensitive: bool | None = None
    whole_words: bool | None = None
    also_scan: tuple[str, ...] = ()  # Names of texts in `Scene.sources`.
    exclude_recursion: bool = False
    prevent_recursion: bool = False
    recursion_level: int = 0

    probability: float = 100
    use_probability: bool = True
    group: str = ""
    group_override: bool = False
    group_weight: int = 100
    group_scoring: bool | None = None
    sticky: int | None = None
    cooldown: int | None = None
    delay: int | None = None

    triggers: tuple[str, ...] = ()
    filter_names: tuple[str, ...] = ()
    filter_tags: tuple[str, ...] = ()
    filter_excludes: bool = False
    decorators: Decorators = NO_DECORATORS

    @property
    def label(self) -> str:
        return self.title or ", ".join(self.keys[:3]) or f"#{self.uid}"

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.group.split(",")))))

    def filtered_out(self, names: Iterable[str], tags: Iterable[str]) -> bool:
        """Whether its filter leaves out a character with these names and tags."""
        return any(
            listed and {*map(str.casefold, listed)}.isdisjoint(map(str.casefold, own)) != self.filter_excludes
            for listed, own in ((self.filter_names, names), (self.filter_tags, tags))
        )

    @property
    def left_to_chance(self) -> bool:
        return self.use_probability and self.probability < 100

    @property
    def passing(self) -> bool:
        """Whether its author means it to come and go."""
        return bool(
            self.left_to_chance
            or self.groups
            or self.sticky
            or self.cooldown
            or self.triggers
            or self.decorators.activate_only_every > 1
            or self.decorators.dont_activate_after_match
            or self.position in (Position.BEFORE_EXAMPLES, Position.AFTER_EXAMPLES)
        )

    @property
    def findable_by_meaning(self) -> bool:
        """Whether it may ever arrive without a key. A scan still checks its delay, timers and filters."""
        return bool(self.enabled and self.by_meaning and self.content.strip()) and not (
            self.constant
            or self.groups
            or self.recursion_level
            or (self.selective and self.secondary_keys)
            or self.decorators.dont_activate
            or self.decorators.additional_keys
            or self.decorators.exclude_keys
        )


@dataclass(frozen=True, slots=True)
class ScanSettings:
    depth: int = 2
    include_names: bool = True
    case_sensitive: bool = False
    match_whole_words: bool = True
    recursive: bool = True
    max_recursion_steps: int = 0
    min_activations: int = 0
    min_activations_depth_max: int = 0
    use_group_scoring: bool = False
    book_order: Literal["merged", "character", "user"] = "character"
    budget: int | None = None  # In tokens.


@dataclass(frozen=True, slots=True)
class Scene:
    """The chat at the moment of a scan."""

    messages: Sequence[tuple[str, str]]  # The newest visible messages as (name, text), oldest first.
    message_count: int  # Of all visible messages, which is what timers and delays count.
    replies_count: int = 0
    generation: str = "normal"
    timers: Timers = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)  # Scanned for the entries that ask, with macros in them.
    notes: Sequence[str] = ()  # Scanned for every entry.
    character_names: Sequence[str] = ()
    character_tags: Sequence[str] = ()
    persona_name: str = ""
    greeting_index: int = 0
    suggested: Sequence[int] = ()  # Ids of entries that were found by meaning.


class Why(StrEnum):
    KEY = "key"
    RECURSION = "recursion"
    CONSTANT = "constant"
    STICKY = "sticky"
    MEANING = "meaning"

    DISABLED = "disabled"
    GENERATION = "generation"
    FILTER = "filter"
    DELAY = "delay"
    COOLDOWN = "cooldown"
    DECORATOR = "decorator"
    NEEDS_RECURSION = "needs_recursion"
    NO_RECURSION = "no_recursion"
    TOO_FAR_BACK = "too_far_back"
    INSIDE_WORD = "inside_word"
    CASE = "case"
    SECONDARY = "secondary"
    VETO = "veto"
    GROUP = "group"
    CHANCE = "chance"
    BUDGET = "budget"
    TIMEOUT = "timeout"


@dataclass(frozen=True, slots=True)
class Reason:
    why: Why
    key: str = ""  # The key, group or decorator that decided.
    chain: tuple[str, ...] = ()  # Labels of the entries whose text led here, from the first to the last.

    @property
    def detail(self) -> str:
        return " → ".join((*self.chain, self.key))


@dataclass(frozen=True, slots=True)
class Active:
    entry: LoreEntry
    text: str  # With macros expanded.
    reason: Reason


@dataclass(frozen=True, slots=True)
class Skipped:
    entry: LoreEntry
    reason: Reason


@dataclass(frozen=True, slots=True)
class Scan:
    active: tuple[Active, ...] = ()  # In the order of activation.
    skipped: tuple[Skipped, ...] = ()  # Entries that were constant or touched by a key, yet stayed out.
    timers: Timers = field(default_factory=dict)
    slow_keys: tuple[tuple[int, str], ...] = ()  # Entry ids, each with a regex key that ran out of time.

    @property
    def cut_constants(self) -> list[LoreEntry]:
        return [item.entry for item in self.skipped if item.entry.constant and item.reason.why is Why.BUDGET]

    def in_prompt_order(self) -> list[Active]:
        """The entries that have text, by ascending order. Of two equals, the later to activate comes first."""
        return sorted((item for item in reversed(self.active) if item.text), key=lambda item: item.entry.order)

    def outlets(self) -> dict[str, str]:
        texts: dict[str, list[str]] = {}
        for item in reversed(self.in_prompt_order()):
            if item.entry.position == Position.OUTLET and item.entry.outlet:
                texts.setdefault(item.entry.outlet, []).append(item.text)
        return {name: "\n".join(parts) for name, parts in texts.items()}
