"""Cuts a growing reply into pieces, so that each frame renders only the last one, however long the reply is."""

import re
from dataclasses import dataclass

from chatapp.reading.markup import QUOTES

# A longer paragraph is drawn in parts until the reply ends, which also bounds the browser's layout work.
LONGEST_PIECE = 1200

_FENCE = "```"
_MARKS = re.compile(rf"^{_FENCE}|\n\n|\*{{1,3}}|[{''.join({*QUOTES, *QUOTES.values()})}]", re.MULTILINE)
_BREAKS = [re.compile(pattern, re.DOTALL) for pattern in (r".*\n", r".*(?:[.!?] |[。！？](?![”」』*]))", r".* ")]
_BLOCK_TAG = re.compile(r"<(/?)(?:div|details|table|style|script)\b", re.IGNORECASE)
_HALF_WRITTEN = re.compile(r"(?:</?[a-zA-Z][^<>\n]*|[\s*]+)\Z")


@dataclass(frozen=True, slots=True)
class Piece:
    """Markdown that can be rendered alone."""

    text: str
    # Whether the next piece goes on with the same paragraph.
    runs_on: bool = False


class Cutter:
    def __init__(self) -> None:
        self._settled = 0
        self._reopening = ""

    def advance(self, text: str) -> tuple[list[Piece], str]:
        """Given all the text so far: the pieces that have newly become final, and the unfinished one."""
        pieces = []
        while piece := self._next_piece(text):
            pieces.append(piece)
        return pieces, _closed(self._reopening + text[self._settled :])

    def _next_piece(self, text: str) -> Piece | None:
        ahead = text[self._settled : self._settled + LONGEST_PIECE]
        end = ahead.find("\n\n")
        while end >= 0 and _is_inside_block(self._reopening + ahead[:end]):
            end = ahead.find("\n\n", end + 2)
        if end >= 0:
            piece = Piece(self._reopening + ahead[:end])
            self._settled, self._reopening = self._settled + end + 2, ""
            return piece
        if len(ahead) < LONGEST_PIECE:
            return None
        found = (pattern.match(ahead, LONGEST_PIECE // 2) for pattern in _BREAKS)
        end = next((match.end() for match in found if match), LONGEST_PIECE)
        part = self._reopening + ahead[:end]
        marks = _open_marks(part)
        self._settled += end
        self._reopening = f"{_FENCE}\n" if _FENCE in marks else "".join(marks)
        return Piece(_closed(part), runs_on=True)


def _is_inside_block(text: str) -> bool:
    slashes = _BLOCK_TAG.findall(text)
    return slashes.count("") > slashes.count("/") or (_FENCE in text and _FENCE in _open_marks(text))


def _open_marks(text: str) -> list[str]:
    """The fence, stars and quotation marks that the text leaves open, outermost first."""
    marks: list[str] = []
    for match in _MARKS.finditer(text):
        mark, innermost = match[0], marks[-1] if marks else ""
        if innermost == _FENCE:
            marks = [] if mark == _FENCE else marks
        elif mark in (_FENCE, "\n\n"):
            marks = [mark] if mark == _FENCE else []
        elif mark == QUOTES.get(innermost, innermost):
            marks.pop()
        elif (mark in QUOTES or mark[0] == "*") and text[match.end() : match.end() + 1].strip() and len(marks) < 4:
            marks.append(mark)
    return marks


def _closed(text: str) -> str:
    """The text as it will look once its open emphasis is closed, so that no star flickers past."""
    if half := _HALF_WRITTEN.search(text, max(0, len(text) - 300)):
        text = text[: half.start()]
    return text + "".join(mark for mark in reversed(_open_marks(text)) if mark[0] == "*")
