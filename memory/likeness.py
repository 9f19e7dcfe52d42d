"""Whether two texts say the same thing, judged by their words alone."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_FILLERS = frozenset(["a", "an", "the", "that", "named", "called"])
_DATE = re.compile(r"\d{4}[-/年]\d{1,2}[-/月]\d{1,2}日?")  # A fact has one where its message said "tomorrow".
_SENTENCE_END = re.compile(r"(?<=[.!?])[\"”*]*\s+|[。！？\n]+")
_NEGATION = re.compile(r"\b(?:not?|never|nicht|kein\w*|pas|não|non|не|нет)\b|n['’]t\b|[不没沒]|ない|ません|않|없")

# A text's telling words, stemmed, each with its weight.
Gist = frozenset[tuple[str, float]]


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(fold(text)))


def words(text: str) -> list[str]:
    """The words in one case and form. In a script without spaces each character counts as one."""
    return _WORD.findall(fold(text))


def fingerprint(text: str) -> str:
    """The same for plain repeats. It is strict, since a tense or a "not" is all that tells some facts apart."""
    kept = " ".join(word for word in words(text) if word not in _FILLERS) or text
    return hashlib.blake2b(kept.encode(), digest_size=16).hexdigest()


def gist(text: str, speakers: Sequence[str] = ()) -> Gist:
    """What it is about, beyond the speakers, whom one text names where another says "I"."""
    return _terms(text) - _terms(" ".join([*speakers, *_FILLERS, "user"]))


@lru_cache(maxsize=1024)
def _terms(text: str) -> Gist:
    from memory.search.terms import terms  # It loads numpy.

    # A sentence is too short to tell its language by, and both sides of a comparison must be stemmed alike.
    return frozenset(terms(_DATE.sub(" ", text), "english"))


def share(part: Gist, whole: Gist) -> float:
    """How much of the first is in the second, from 0 to 1."""
    return _weight(part & whole) / _weight(part) if part else 0


def _weight(terms: Gist) -> float:
    return sum(weight for _, weight in terms)
