"""Whether two texts say the same thing, judged by their words alone."""

import hashlib
import re
import unicodedata

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_FILLERS = frozenset(["a", "an", "the", "that", "named", "called"])


def words(text: str) -> list[str]:
    """The words in one case and form. In a script without spaces each character counts as one."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def fingerprint(text: str) -> str:
    """The same for plain repeats. It is strict, since a tense or a "not" is all that tells some facts apart."""
    kept = " ".join(word for word in words(text) if word not in _FILLERS) or text
    return hashlib.blake2b(kept.encode(), digest_size=16).hexdigest()
