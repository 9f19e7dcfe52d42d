"""The instruction that asks a model for facts, and the reading of its answer."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from memory.likeness import UNSPACED
from memory.wording import WEEKDAYS, language_hint

ASIDE = "[Out of character. Do not continue the story or use tools.]"
RULES = (
    "Keep lasting facts about {user} and others, plans, promises and turning points. Skip small talk, questions, "
    "guesses, and whatever comes from the card or from notes. Write each fact as one sentence that stands alone, in "
    '{language}. Use names, not "I" or "you", and dates, not "tomorrow".\n'
    '"from" holds its message numbers and "names" its names and aliases.{replaces} The form, on another subject:\n'
    '[{{"fact": "{example}", "from": [2], "names": ["{name}"]}}]\n'
    "Now answer with only your JSON list, of at most {most}, or [] if there are none."
)
# A small model copies a form with blanks as it stands. Copying this instead is no answer either.
EXAMPLE_NAME = "Odalys"
EXAMPLE = f"{EXAMPLE_NAME} repairs harpsichords."
REPLACES = ' If it makes a known fact untrue, add "replaces": ["K1"].'

_OPENING = re.compile(rf"(?:\W*(?:[{UNSPACED}]{{1,2}}|\w{{1,20}})){{1,5}}")
_THINKING = re.compile(r"<(think|thinking)>.*?(?:</\1>|\Z)|\A.*</think(?:ing)?>", re.DOTALL | re.IGNORECASE)
_JSON_START = re.compile(r"\[\s*[\[\]{\"']|\{\s*[\"'\w]")
_EMPTY = re.compile(r"(?:\{\s*\S{1,40}\s*:\s*)?\[\s*\]")
_BULLET = re.compile(r"^ *(?:[-•*]|\d+[.)]) +(.+[.。])\s*$", re.MULTILINE)
_TEXT_KEYS = ("fact", "text", "content", "statement", "sentence", "memory")
_SOURCE_KEYS = ("from", "messages", "message", "sources", "source", "cites", "evidence")


@dataclass(frozen=True, slots=True)
class Said:
    """A message, or the part of one, that is to be read."""

    number: int
    name: str
    text: str
    date: datetime.date
    by_user: bool


@dataclass(frozen=True, slots=True)
class Claim:
    """A fact as a model gave it."""

    text: str
    cites: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    replaces: tuple[int, ...] = ()


class Unreadable(ValueError):
    """The answer holds no list of facts, not even an empty one."""


def instruction(said: Sequence[Said], known: Sequence[str], *, user: str, most: int) -> str:
    lines = [ASIDE, "Note what is worth remembering for months from these messages above, and from no others:"]
    for date, of_the_day in groupby(said, key=lambda one: one.date):
        lines += [f"{WEEKDAYS[date.weekday()]} {date.isoformat()}", *map(listing_line, of_the_day)]
    if known:
        lines += ["Already known, so do not repeat:", *(f"K{n} {text}" for n, text in enumerate(known, 1))]
    language = language_hint(" ".join(one.text[:200] for one in said[:10]))
    replaces = REPLACES if known else ""
    lines.append(
        RULES.format(user=user, language=language, most=most, example=EXAMPLE, name=EXAMPLE_NAME, replaces=replaces)
    )
    return "\n".join(lines)


def listing_line(said: Said) -> str:
    opening = _OPENING.match(said.text[:200])
    words = " ".join((opening[0] if opening else said.text[:10]).split())
    return f"{said.number} {' '.join(said.name.split())[:20]}: {words[-60:]}…"


def without_thinking(answer: str) -> str:
    return _THINKING.sub("", answer).strip()


def read_answer(answer: str) -> list[Claim]:
    """Lenient about fences, chatter, wrappers, key names and broken JSON. A fact cut off midway is dropped."""
    import json_repair

    answer = without_thinking(answer)
    start = _JSON_START.search(answer)
    if start is None:
        if bullets := _BULLET.findall(answer):
            return [Claim(line.strip()) for line in bullets]
        raise Unreadable
    body = answer[start.start() :]
    if _EMPTY.match(body):
        return []
    end = body.rfind("}" if body.lstrip("[ \r\n\t").startswith("{") else "]") + 1
    try:
        parsed = json_repair.loads(body[:end])
    except (ValueError, RecursionError):
        raise Unreadable from None
    claims = [claim for claim in _claims(parsed) if claim.text != EXAMPLE]
    if not claims:
        raise Unreadable
    return claims


def _claims(value: Any, depth: int = 0) -> Iterator[Claim]:
    if depth > 4:
        return
    if isinstance(value, str) and depth:
        yield Claim(" ".join(value.split()))
    elif isinstance(value, list):
        for item in value:
            yield from _claims(item, depth + 1)
    elif isinstance(value, dict):
        fields = {str(key).lower(): item for key, item in value.items()}
        text = next((fields[key] for key in _TEXT_KEYS if isinstance(fields.get(key), str)), None)
        if text is None:
            yield from _claims([item for item in value.values() if isinstance(item, list)][:1], depth + 1)
            return
        names = (" ".join(name.split()) for key in ("names", "aliases") for name in _strings(fields.get(key)))
        yield Claim(
            " ".join(text.split()),
            cites=_numbers(next((fields[key] for key in _SOURCE_KEYS if key in fields), None)),
            names=tuple(dict.fromkeys(name for name in names if name)),
            replaces=_numbers(fields.get("replaces", fields.get("supersedes"))),
        )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from re.split("[,，、]", value)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _numbers(value: Any) -> tuple[int, ...]:
    """From 3, "K3", "#3", "3, 4", "3 Sam: I have…" and the like, but not from a number inside a sentence."""
    items = value if isinstance(value, list) else str(value).split(",")
    found = (re.match(r"\W*(?:[a-z]{1,7}\W?)?([0-9]{1,4})\b", str(item), re.IGNORECASE) for item in items)
    return tuple(dict.fromkeys(int(number[1]) for number in found if number))
