"""What the gallery shows and searches of a card."""

import html
import re
import unicodedata
from collections.abc import Iterable

BLURB_LENGTH = 160

_CHARACTER = re.compile(r"\{\{char\}\}|<bot>|<char>", re.IGNORECASE)
_MARKUP = re.compile(r"<style.*?(?:</style>|$)|<[^<>]*>|\{\{.*?\}\}|!\[[^]]*\]|(?<=\])\([^)]*\)|[][*_#`]", re.DOTALL)


def blurb_of(text: str, name: str) -> str:
    opening = _CHARACTER.sub(lambda match: name, text[:2000]).replace("{{user}}", "…")
    words = " ".join(html.unescape(_MARKUP.sub("", opening)).split())
    return words if len(words) <= BLURB_LENGTH else words[:BLURB_LENGTH].rstrip() + "…"


def folded(text: str) -> str:
    """Text as it is searched. SQLite's own comparisons ignore the case of ASCII letters only."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def tag_line(tag: str) -> str:
    return f"\n{folded(tag)}\n"


def search_text_of(tags: Iterable[str], *texts: str) -> str:
    return folded(" ".join(texts)) + "".join(map(tag_line, tags))
