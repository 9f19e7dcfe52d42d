"""Lays a frame and a history out as the labelled sections of one request."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from chatapp.prompt.kinds import Kind
from chatapp.prompt.notes import CLOSE, EXPLANATION, OPEN, disarm
from chatapp.prompt.values import Piece, PromptList
from providers.tokens import count_tokens
from providers.types import Section

# Role markers and the gap between sections.
TOKENS_PER_SECTION = 3


@dataclass(frozen=True, slots=True)
class Frame:
    """Everything around the history, with its macros expanded."""

    wording: PromptList
    head: Sequence[Piece]
    tail: Sequence[Piece] = ()
    # Only the "as authored" layout has these, and there every piece keeps its own role.
    inside: Sequence[Piece] = ()
    as_authored: bool = False

    def without_examples(self) -> "Frame":
        return replace(self, head=[piece for piece in self.head if piece.kind is not Kind.EXAMPLES])


@dataclass(slots=True)
class Passage:
    """One message as the model reads it. A reply has several sections if it used tools or was continued."""

    depth: int
    sections: list[Section]
    notes: list[Piece] = field(default_factory=list)

    @property
    def is_reply(self) -> bool:
        return self.sections[0].role == "assistant"


def assemble(frame: Frame, opener: Sequence[Piece], passages: Sequence[Passage]) -> tuple[Section, ...]:
    """The request for the next thing that the character says."""
    sections = _head(frame)
    sections += [Section("user", disarm(frame.wording.start_line), Kind.START), *_as_notes(opener)]
    go_on = Section("user", disarm(frame.wording.go_on_line), Kind.NUDGE)
    inside = list(frame.inside)
    for index, passage in enumerate(passages):
        while inside and inside[0].depth >= len(passages) - index:
            sections.append(_as_authored(inside.pop(0), stable=False))
        if passage.is_reply and sections[-1].role == "assistant":
            sections.append(go_on)
        sections += _as_notes(passage.notes)
        sections += passage.sections
    if sections[-1].role == "assistant":
        sections.append(go_on)

    if frame.as_authored:
        tail = [_as_authored(piece, stable=False) for piece in (*inside, *frame.tail)]
    else:
        tail = _as_notes(frame.tail, stable=False)
    # Tool rounds of the reply in progress come after the tail: a result must directly follow its call.
    end = next(index for index in range(len(sections), 0, -1) if sections[index - 1].role == "user")
    sections[end:end] = tail
    if sections[-1].role == "assistant":
        sections.append(go_on)
    return _unstable_to_the_end(sections)


def size_of(texts: Sequence[Piece] | Sequence[Section]) -> int:
    return sum(count_tokens(each.text) for each in texts) + TOKENS_PER_SECTION * len(texts)


def size_of_notes(notes: Sequence[Piece]) -> int:
    return size_of(notes) + count_tokens(OPEN + CLOSE) if notes else 0


def _head(frame: Frame) -> list[Section]:
    leading = list(takewhile(lambda piece: piece.role == "system" or not frame.as_authored, frame.head))
    return [
        *(Section("system", disarm(piece.text), piece.kind, piece.source) for piece in leading),
        Section("system", EXPLANATION, Kind.NOTES_GUIDE),
        *map(_as_authored, frame.head[len(leading) :]),
    ]


def _as_authored(piece: Piece, *, stable: bool = True) -> Section:
    if piece.role == "system":
        # A late system message is moved, refused or taken for the whole card, depending on the provider.
        return _as_notes([piece], stable=stable)[0]
    return Section(piece.role, disarm(piece.text), piece.kind, piece.source, stable)


def _as_notes(notes: Sequence[Piece], *, stable: bool = True) -> list[Section]:
    if not notes:
        return []
    texts = [disarm(note.text) for note in notes]
    texts[0] = f"{OPEN}\n{texts[0]}"
    texts[-1] = f"{texts[-1]}\n{CLOSE}"
    return [Section("user", text, note.kind, note.source, stable) for note, text in zip(notes, texts, strict=True)]


def _unstable_to_the_end(sections: list[Section]) -> tuple[Section, ...]:
    first = next((index for index, section in enumerate(sections) if not section.stable), len(sections))
    return (*sections[:first], *(replace(section, stable=False) for section in sections[first:]))
