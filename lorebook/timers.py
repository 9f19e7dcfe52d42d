"""Sticky and cooldown timers, which count visible messages, and the memory of entries that have fired before."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace

from lorebook.values import LoreEntry, Timers


def _stamp(entry: LoreEntry) -> int:
    """Editing an entry detaches its timers."""
    return zlib.crc32(ascii(replace(entry, resident=None, by_meaning=True)).encode())


class Clock:
    """The timers that hold when the chat has `now` messages."""

    def __init__(self, saved: Timers, now: int, entry_of: Callable[[int], LoreEntry | None]) -> None:
        self.now = now
        self._running: Timers = {"sticky": {}, "cooldown": {}, "fired": {}}
        self._entries: dict[str, LoreEntry] = {}
        for kind in ("cooldown", "fired", "sticky"):
            for name, timer in saved.get(kind, {}).items():
                entry = entry_of(int(name))
                rewound = now <= timer["start"] and not timer.get("lasting")
                if entry is None or rewound or timer["stamp"] != _stamp(entry):
                    continue
                self._entries[name] = entry
                if kind == "fired" or now < timer["start"] + getattr(entry, kind):
                    self._running[kind][name] = timer
                elif kind == "sticky" and entry.cooldown:
                    self._running["cooldown"][name] = {"start": now, "stamp": timer["stamp"], "lasting": True}

    def holds(self, kind: str, entry: LoreEntry) -> bool:
        return str(entry.id) in self._running[kind]

    def kept_active(self) -> list[LoreEntry]:
        fired = (self._entries[name] for name in self._running["fired"])
        sticky = [self._entries[name] for name in self._running["sticky"]]
        return sticky + [entry for entry in fired if entry.decorators.keep_activate_after_match]

    def after(self, active: Iterable[LoreEntry]) -> Timers:
        timers = {kind: dict(running) for kind, running in self._running.items()}
        for entry in active:
            remembers = entry.decorators.keep_activate_after_match or entry.decorators.dont_activate_after_match
            for kind, wanted in (("sticky", entry.sticky), ("cooldown", entry.cooldown), ("fired", remembers)):
                if wanted:
                    timers[kind].setdefault(str(entry.id), {"start": self.now, "stamp": _stamp(entry)})
        return {kind: running for kind, running in timers.items() if running}
