"""What it means for one key to match."""

import re
import unicodedata
from functools import lru_cache

import regex

from lorebook.patterns import BadPattern, compile_pattern, split_literal

_MACRO = re.compile(r"\{\{|<(?:bot|char|user|group|charifnotgroup)>", re.IGNORECASE)
_BARE_SLASH = re.compile(r"(?<!\\)/")
# Scripts in which a word is written against its neighbours or its particles.
_UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Bopomofo}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
    r"\u3005\u3006\u30fc\uff00-\uffef"
)
_STANDS_ALONE = regex.compile(f"[{_UNSPACED}]")
_JOINS_A_WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{Nd}}_]--[{_UNSPACED}\ufe00-\ufe0f]]")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def fold(text: str) -> str:
    """The form in which keys are looked up. It equates more than any key does, so each hit is checked afterwards."""
    return text.replace("İ", "i").casefold().replace("\u0307", "").replace("ı", "i")


def has_macro(key: str) -> bool:
    return _MACRO.search(key) is not None


def regex_parts(key: str) -> tuple[str, str] | None:
    """The source and flags of a key that is spelled as a regex."""
    parts = split_literal(key) if key.startswith("/") else None
    return parts if parts and not _BARE_SLASH.search(parts[0]) else None


@lru_cache(maxsize=4096)
def key_regex(key: str) -> regex.Pattern[str] | None:
    """None for a plain key, which includes one that looks like a regex but does not compile."""
    try:
        return compile_pattern(*parts).compiled if (parts := regex_parts(key)) else None
    except BadPattern:
        return None


def occurs_as_word(key: str, text: str) -> bool:
    free_start, free_end = _STANDS_ALONE.match(key[0]), _STANDS_ALONE.match(key[-1])
    start = text.find(key)
    while start >= 0:
        end = start + len(key)
        if (free_start or start == 0 or not _JOINS_A_WORD.match(text[start - 1])) and (
            free_end or not _JOINS_A_WORD.match(text[end : end + 1])
        ):
            return True
        start = text.find(key, start + 1)
    return False
