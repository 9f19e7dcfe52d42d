"""Finds a user's messages by their words, newest first."""

import re
from dataclasses import dataclass

from django.db import connection
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from chatapp.accounts.models import User
from chatapp.chats.models import Chat, Message
from chatapp.reading.search_index import CJK, TABLE, postgres_words, spaced_cjk

PAGE_SIZE = 30
MOST_TERMS = 12
_SHORTEST_PREFIX = 3
_EXCERPT_BEFORE, _EXCERPT_LENGTH = 70, 240
_TERM = re.compile(r'["“]([^"“”]+)["”]|([^\s"“”，。、]+)')
_EDGES = re.compile(r"^[\W_]+|[\W_]+$")
_HAS_CJK = re.compile(f"[{CJK}]").search


@dataclass(frozen=True, slots=True)
class Hit:
    message: Message
    excerpt: SafeString


def search(user: User, query: str, *, chat: Chat | None = None, before: int | None = None) -> list[Hit]:
    """A page of the messages that hold every word and "quoted phrase". A word also finds those that it begins."""
    found = (_EDGES.sub("", phrase or word) for phrase, word in _TERM.findall(query.replace("\0", " ")))
    terms = [term for term in found if term][:MOST_TERMS]
    if not terms:
        return []
    conditions: dict[str, int | str] = {"c.owner_id = %s": user.pk, "m.speaker != %s": "nudge"}
    if chat:
        conditions["m.chat_id = %s"] = chat.pk
    if before:
        conditions["m.id < %s"] = before
    build = _postgres_query if connection.vendor == "postgresql" else _sqlite_query
    sql, parameters = build(terms, " AND ".join([*conditions, "m.deleted_at IS NULL"]))
    with connection.cursor() as cursor:
        cursor.execute(f"{sql} LIMIT {PAGE_SIZE}", [*parameters, *conditions.values()])
        ids = [pk for (pk,) in cursor.fetchall()]
    messages = (
        Message.objects.filter(pk__in=ids)
        .select_related("chat__character")
        .only("text", "name", "speaker", "created", "on_path", "chat__title", "chat__character__name")
        .order_by("-pk")
    )
    wanted = re.compile("(" + "|".join(_pattern(term) for term in terms) + ")", re.IGNORECASE)
    return [Hit(message, _excerpt(message.text, wanted)) for message in messages]


def _is_prefix(term: str) -> bool:
    return len(term) >= _SHORTEST_PREFIX and term.isalnum() and not _HAS_CJK(term)


def _sqlite_query(terms: list[str], conditions: str) -> tuple[str, list[str]]:
    # CROSS JOIN keeps the index outermost, so that the search ends with the first full page.
    sql = f"""
        SELECT m.id FROM {TABLE} CROSS JOIN chats_message m ON m.id = {TABLE}.rowid
        CROSS JOIN chats_chat c ON c.id = m.chat_id
        WHERE {TABLE} MATCH %s AND {conditions} ORDER BY {TABLE}.rowid DESC
    """
    return sql, [" ".join(f'"{spaced_cjk(term)}"{"*" if _is_prefix(term) else ""}' for term in terms)]


def _postgres_query(terms: list[str], conditions: str) -> tuple[str, list[str]]:
    words = f"plainto_tsquery('simple', {postgres_words('%s')})"
    wanted = " && ".join(f"({words}::text || ':*')::tsquery" if _is_prefix(term) else words for term in terms)
    # The index holds no positions, so a phrase is checked against the text.
    phrases = [_pattern(term) for term in terms if not term.isalnum() or _HAS_CJK(term)]
    # "+ 0" rules out walking the primary key, which for a rare word would read every row,
    # and OFFSET 0 makes it check candidates one by one, so that it stops at a full page.
    sql = f"""
        SELECT candidate.id FROM (
            SELECT id + 0 AS id FROM {TABLE} WHERE words @@ ({wanted}) ORDER BY 1 DESC
        ) candidate, LATERAL (
            SELECT FROM chats_message m JOIN chats_chat c ON c.id = m.chat_id
            WHERE m.id = candidate.id AND {"m.text ~* %s AND " * len(phrases)} {conditions} OFFSET 0
        ) allowed ORDER BY candidate.id DESC
    """
    return sql, [*terms, *phrases]


def _pattern(term: str) -> str:
    """A regular expression for the term, which Python and PostgreSQL read alike."""
    return r"\W+".join(re.findall(r"\w+", term))


def _excerpt(text: str, wanted: re.Pattern[str]) -> SafeString:
    text = text.replace("*", "")
    first = wanted.search(text)
    start = max(0, first.start() - _EXCERPT_BEFORE) if first else 0
    if first and start:
        start = text.find(" ", start, first.start()) + 1 or start
    end = start + _EXCERPT_LENGTH
    parts = wanted.split(text[start:end])
    marked = "".join(f"<mark>{escape(part)}</mark>" if odd % 2 else escape(part) for odd, part in enumerate(parts))
    return mark_safe(("…" if start else "") + marked + ("…" if end < len(text) else ""))
