"""Fingerprints of a request's sections: enough to find where two requests part, and no text.

Characters are weighed by their bytes, so that one ratio to tokens holds for a Chinese card and an English chat alike.
"""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from django.conf import settings

from chatapp.prompt.notes import CLOSE, OPEN
from providers.types import SECTION_GAP, ChatRequest, Section

BLOCK = 128  # Tokens.
TOOLS = "tools"  # The kind of the mark that stands for the tool definitions.
# A chat template spends about five tokens on each change of speaker.
ROLE_MARKERS = 20
# A long section is also fingerprinted in stretches of this many characters, to place a change inside it.
STRETCH = 128
STRETCH_DIGITS = 2


class Mark(NamedTuple):
    kind: str
    source: str
    role: str
    size: int  # Characters, with its share of the template.
    digest: str
    stretches: str

    @property
    def label(self) -> tuple[str, str]:
        return self.kind, self.source

    @property
    def content(self) -> tuple[str, str]:
        return self.role, self.digest


@lru_cache(maxsize=1)
def _hasher(secret: str) -> "hashlib.blake2b":
    # Keyed, or a short message could be found by guessing.
    return hashlib.blake2b(key=hashlib.sha256(f"usage.marks {secret}".encode()).digest(), digest_size=8)


def fingerprint(text: str) -> str:
    return _digest(_encoded(text))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _digest(content: bytes) -> str:
    hasher = _hasher(settings.SECRET_KEY).copy()
    hasher.update(content)
    return hasher.hexdigest()


def chat_hash(chat_id: int) -> str:
    return fingerprint(f"chat {chat_id}")


def marks_of(request: ChatRequest) -> list[Mark]:
    """One for each of `sections_of(request)`."""
    marks: list[Mark] = []
    for section in sections_of(request):
        # The delimiters ride on a block's first and last notes, which are not changed by gaining or losing them.
        text = _encoded(section.text.removeprefix(OPEN).removesuffix(CLOSE).strip())
        calls = _encoded("".join(call.name + call.arguments for call in section.tool_calls))
        gap = len(SECTION_GAP) if marks and marks[-1].role == section.role else ROLE_MARKERS
        stretches = "".join(
            _digest(text[end - STRETCH : end])[:STRETCH_DIGITS] for end in range(STRETCH, len(text) + 1, STRETCH)
        )
        size = gap + len(_encoded(section.text)) + len(calls)
        marks.append(Mark(str(section.kind), section.source, section.role, size, _digest(text + calls), stretches))
    return marks


def sections_of(request: ChatRequest) -> Sequence[Section]:
    if not request.tools:
        return request.sections
    tools = json.dumps([[tool.name, tool.description, dict(tool.parameters)] for tool in request.tools])
    return (Section("system", tools, TOOLS), *request.sections)


def size_of(marks: Sequence[Mark]) -> int:
    return sum(mark.size for mark in marks)


class Overlap(NamedTuple):
    sections: int  # How many both requests begin with.
    size: int  # The characters in those, and in the start of the next as far as it matches.
    resent: int  # Characters after that which the earlier request had too, and which are paid for again.


def overlap(before: Sequence[Mark], after: Sequence[Mark]) -> Overlap:
    pairs = zip(before, after, strict=False)
    count = next(
        (place for place, (old, new) in enumerate(pairs) if old.content != new.content), min(len(before), len(after))
    )
    partly = 0
    if count < min(len(before), len(after)) and before[count].role == after[count].role:
        partly = _stretches_in_common(before[count].stretches, after[count].stretches) * STRETCH
    known = {mark.digest for mark in before[count:]}
    resent = size_of([mark for mark in after[count:] if mark.digest in known])
    return Overlap(count, size_of(before[:count]) + partly, resent)


def _stretches_in_common(old: str, new: str) -> int:
    same = next((place for place, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    return same // STRETCH_DIGITS


def to_delta(marks: Sequence[Mark], base: Sequence[Mark]) -> list[Any]:
    """The marks as `[start, end]` runs of the base, with only those that it lacks written out."""
    places = {mark: place for place, mark in reversed(list(enumerate(base)))}
    delta: list[Any] = []
    run: list[int] | None = None
    for mark in marks:
        if run and run[1] < len(base) and base[run[1]] == mark:
            run[1] += 1
        elif mark in places:
            delta.append(run := [places[mark], places[mark] + 1])
        else:
            delta.append(mark)
            run = None
    return delta


def from_delta(delta: Sequence[Any], base: Sequence[Mark]) -> list[Mark]:
    marks: list[Mark] = []
    for item in delta:
        if len(item) == 2:
            marks += base[item[0] : item[1]]
        else:
            marks.append(Mark(*item))
    return marks
