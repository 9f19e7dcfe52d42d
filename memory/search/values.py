"""What goes into an index and what comes out. Importing this loads nothing heavy."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Document:
    id: int
    text: str
    context: str = ""  # Also searched by its words, but no part of the meaning.

    @property
    def text_hash(self) -> str:
        return hashlib.blake2b(self.text.encode(errors="replace"), digest_size=16).hexdigest()


@dataclass(frozen=True, slots=True)
class Match:
    id: int
    words: float  # BM25, in words that no other document has. The unit is the same in an index of any size.
    rare_words: float  # The part of that which is not from everyday words.
    meaning: float | None  # From 0 for unrelated to 1. None if the model has not read both texts.
    strength: float  # The two together.
    query_words: float  # The most words that it could have matched.
    searched: int  # How many documents there were.
