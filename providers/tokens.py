"""A cautious token count for budgets. Reports use the provider's own counts.

Every model has its own vocabulary, so a real tokenizer would be an estimate too, at 50 MB of memory. This counts the
pieces that vocabularies have in common, and a chat scales it up when its provider reports more.
"""

import re
from functools import lru_cache

_PIECE = re.compile(
    r"'?[a-zA-Z][a-z]{0,6}"  # A common word, or a part of a long one.
    r"|[\u0370-\u06ff]{1,3}"  # Greek, Cyrillic, Armenian, Hebrew and Arabic.
    r"|[0-9]{1,2}"
    r"|[.,!?][\"*]"
    r"|\s{2,8}|\n"
    r"|\S"
)
_BEYOND_BASIC_PLANE = re.compile("[\U00010000-\U0010ffff]")


@lru_cache(maxsize=8192)
def count_tokens(text: str) -> int:
    # Emoji and rare characters are spelled out byte by byte.
    return len(_PIECE.findall(text)) + 2 * len(_BEYOND_BASIC_PLANE.findall(text))
