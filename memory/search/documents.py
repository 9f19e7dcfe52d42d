"""What is indexed of an entry and of a fact."""

import datetime
from collections.abc import Iterable, Sequence

from memory.search.passages import best_passage
from memory.search.values import Document

_SOURCE_BYTES, _MOST_SOURCES = 500, 3
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def entry_document(id: int, title: str, keys: Iterable[str], content: str) -> Document:
    return Document(id, content, " ".join((title, *keys)))


def fact_document(
    id: int, text: str, names: Iterable[str], date: datetime.date | None, sources: Sequence[str]
) -> Document:
    """A question often uses the words of the turn that a fact came from, or its date, and not the fact's own."""
    passages = [
        source[slice(*best_passage(source, text, "english", _SOURCE_BYTES))] for source in sources[:_MOST_SOURCES]
    ]
    aliases = [name for name in names if name not in text]
    day = f"{date.day} {_MONTHS[date.month - 1]} {date.year}" if date else ""
    return Document(id, text, "\n".join((*aliases, *passages, day)))
