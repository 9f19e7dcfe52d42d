"""The `@@name value` lines with which a V3 card may open an entry's content."""

import re
from dataclasses import replace
from typing import Any

from lorebook.values import Decorators, LoreEntry, Position

_LINE = re.compile(r"(@@@?)(\S*)[ \t]*([^\n]*)\n?")
_FLAGS = {
    "activate",
    "dont_activate",
    "keep_activate_after_match",
    "dont_activate_after_match",
    "ignore_on_max_context",
}
_POSITIONS = {
    "before_desc": Position.BEFORE_CHARACTER,
    "after_desc": Position.AFTER_CHARACTER,
    "personality": Position.AFTER_CHARACTER,
    "scenario": Position.AFTER_CHARACTER,
}


def with_decorators_applied(entry: LoreEntry) -> LoreEntry:
    if not entry.content.startswith("@@"):
        return entry
    changes: dict[str, Any] = {}
    offset, understood = 0, True
    while line := _LINE.match(entry.content, offset):
        offset = line.end()
        is_fallback = line[1] == "@@@"
        if not (is_fallback and understood):
            change = _read(line[2], line[3].strip(), changes)
            changes |= change
            understood = bool(change)
    conditions = {name: changes.pop(name) for name in Decorators.__dataclass_fields__ if name in changes}
    decorators = Decorators(**conditions)
    return replace(
        entry,
        content=entry.content[offset:],
        constant=decorators.activate or (entry.constant and not decorators.dont_activate),
        decorators=decorators,
        **changes,
    )


def _read(name: str, value: str, so_far: dict[str, Any]) -> dict[str, Any]:
    """The fields that one line sets: none, if it is not understood."""
    number = int(value) if re.fullmatch(r"[0-9]{1,9}", value) else None
    keys = tuple(filter(None, map(str.strip, value.split(","))))
    match name:
        case _ if name in _FLAGS:
            return {name: True}
        case "activate_only_after" | "activate_only_every" | "is_greeting" | "scan_depth" if number is not None:
            return {name: number}
        case "depth" | "reverse_depth" if number is not None:
            return {name: number, "position": Position.AT_DEPTH}
        case "role" if value in ("system", "user", "assistant"):
            return {name: value}
        case "position" if value in _POSITIONS:
            return {name: _POSITIONS[value]}
        case "is_user_icon" if value:
            return {name: value}
        case "additional_keys" if keys:
            return {name: (*so_far.get(name, ()), keys)}
        case "exclude_keys" if keys:
            return {name: (*so_far.get(name, ()), *keys)}
    return {}
