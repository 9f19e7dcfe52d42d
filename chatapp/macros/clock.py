"""Dates and times as cards expect them: in English, with the pattern letters of Moment.js."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone

_PRESETS = {
    "LT": "h:mm A",
    "LTS": "h:mm:ss A",
    "L": "MM/DD/YYYY",
    "LL": "MMMM D, YYYY",
    "LLL": "MMMM D, YYYY h:mm A",
    "LLLL": "dddd, MMMM D, YYYY h:mm A",
}
_DIRECTIVES = {
    "YYYY": "%Y",
    "YY": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "DD": "%d",
    "dddd": "%A",
    "ddd": "%a",
    "HH": "%H",
    "hh": "%I",
    "mm": "%M",
    "ss": "%S",
    "A": "%p",
    "ZZ": "%z",
}
_COMPUTED: dict[str, Callable[[datetime], object]] = {
    "M": lambda at: at.month,
    "D": lambda at: at.day,
    "Do": lambda at: f"{at.day}{'th' if 11 <= at.day <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(at.day % 10, 'th')}",
    "H": lambda at: at.hour,
    "h": lambda at: at.hour % 12 or 12,
    "m": lambda at: at.minute,
    "s": lambda at: at.second,
    "a": lambda at: "am" if at.hour < 12 else "pm",
    "Z": lambda at: at.isoformat()[-6:],
    "X": lambda at: int(at.timestamp()),
}
_LETTERS = re.compile("|".join([r"\[[^][]*\]", *sorted([*_PRESETS, *_DIRECTIVES, *_COMPUTED], key=len, reverse=True)]))
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


def formatted(at: datetime, pattern: str) -> str:
    def fill(match: re.Match[str]) -> str:
        letters = match[0]
        if letters in _PRESETS:
            return formatted(at, _PRESETS[letters])
        if letters in _DIRECTIVES:
            return at.strftime(_DIRECTIVES[letters])
        return str(_COMPUTED[letters](at)) if letters in _COMPUTED else letters[1:-1]

    return _LETTERS.sub(fill, pattern)


def time_in(at: datetime, zone: str) -> str | None:
    if offset := re.fullmatch(r"UTC([+-](?:1[0-4]|0?[0-9]))", zone, re.IGNORECASE):
        return formatted(at.astimezone(timezone(timedelta(hours=int(offset[1])))), "LT")
    return None if zone else formatted(at, "LT")


def in_words(span: timedelta | None) -> str:
    if span is None:
        return "just now"
    for unit, seconds in _UNITS:
        if span.total_seconds() >= 0.9 * seconds:
            count = round(span.total_seconds() / seconds)
            return f"{count} {unit}s" if count > 1 else f"{'an' if unit == 'hour' else 'a'} {unit}"
    return "a few seconds"
