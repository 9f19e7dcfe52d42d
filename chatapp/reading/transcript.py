"""The stretch of a chat that one tab shows, and what must change there to match the database."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from chatapp.chats import tree
from chatapp.chats.models import Chat, Message, Speaker, Status
from chatapp.reading import passages
from chatapp.reading.display import Display
from chatapp.turns import window
from chatapp.turns.setup import Setup, load_setup

PAGE = 20
MOST_SHOWN = 400
# A turn changes its own messages without naming them: their notes, swipes and status.
_NEWEST = 3


@dataclass(frozen=True, slots=True)
class Update:
    state: dict[str, Any]
    html: dict[int, str]  # Only the messages that the tab lacks, or holds in another version.
    live: Message | None
    setup: Setup
    display: Display


@dataclass(slots=True)
class Transcript:
    first: int = 0
    last: int | None = None  # A depth, like `first`. None follows the end of the chat.
    versions: dict[int, int] = field(default_factory=dict)

    def show_end(self, chat: Chat) -> None:
        self.first, self.last = _depth_back(chat, PAGE), None

    def show_around(self, chat: Chat, depth: int) -> None:
        self.first, self.last = _depth_back(chat, PAGE // 2, before=depth), depth + PAGE // 2

    def show_older(self, chat: Chat) -> None:
        self.first = _depth_back(chat, PAGE, before=self.first)

    def show_newer(self, chat: Chat) -> None:
        if self.last is not None:
            ahead = tree.path(chat).filter(depth__gt=self.last).values_list("depth", flat=True)[:PAGE]
            self.last = max(ahead, default=self.last)
            self.first = max(self.first, _depth_back(chat, MOST_SHOWN - 1, before=self.last))

    def update(self, chat: Chat, changed: Collection[int] = ()) -> Update:
        setup = load_setup(chat)
        leaf = tree.leaf(chat)
        display = Display(setup, leaf)
        depths = self._fit(chat)
        order = list(depths)
        # A script with a depth range draws a message differently as it grows older.
        doubtful = order if display.scripts else {*changed, *order[-_NEWEST:], *(depths.keys() - self.versions)}
        messages = list(Message.objects.filter(pk__in=[pk for pk in doubtful if pk in depths]).defer("extra", "state"))
        drawn = passages.draw(setup, display, messages, last_depth=leaf.depth if leaf else 0)

        html: dict[int, str] = {pk: each.html for pk, each in drawn.items() if each.version != self.versions.get(pk)}
        self.versions = {pk: drawn[pk].version if pk in drawn else self.versions.get(pk, 0) for pk in order}
        older = tree.path(chat).filter(depth__lt=self.first).exists()
        window_depth = window.first_depth(chat)
        shows_window = window_depth > 0 and window_depth >= self.first
        state = {
            "order": order,
            "versions": list(self.versions.values()),
            "first": self.first,
            "last": self.last,
            "older": older,
            "window": next((pk for pk in order if depths[pk] >= window_depth), None) if shows_window else None,
            "leaf": leaf and leaf.pk,
            "live": leaf.pk if leaf and leaf.status == Status.LIVE else None,
        }
        live = next((each for each in messages if each.status == Status.LIVE), None)
        return Update(state, html, live, setup, display)

    def _fit(self, chat: Chat) -> dict[int, int]:
        """The depths of the messages to show, by id, with the ends moved if the path no longer suits them."""
        onward = tree.path(chat).filter(depth__gte=self.first).values_list("pk", "depth", "speaker")
        # Switching to a long branch must not draw all of it.
        rows = list(onward[: min(len(self.versions) + 2 * PAGE, MOST_SHOWN) + 1])
        if not rows and self.first:
            self.show_end(chat)
            return self._fit(chat)
        depths: dict[int, int] = {}
        unseen = 0
        for pk, depth, _speaker in rows:
            unseen += pk not in self.versions
            is_full = unseen > 2 * PAGE or len(depths) == MOST_SHOWN
            if is_full or (depths and self.last is not None and depth > self.last):
                self.last = max(depths.values())
                return depths
            depths[pk] = depth
        self.last = None
        if rows and rows[-1][2] == Speaker.NUDGE:
            depths.popitem()
        return depths


def _depth_back(chat: Chat, count: int, *, before: int | None = None) -> int:
    earlier = tree.path(chat) if before is None else tree.path(chat).filter(depth__lt=before)
    depths = list(earlier.reverse().values_list("depth", flat=True)[:count])
    return depths[-1] if len(depths) == count else 0
