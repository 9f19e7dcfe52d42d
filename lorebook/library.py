"""Compiled books, kept in memory for as long as their version stands."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from lorebook.compiling import CompiledBook
from lorebook.models import Book, Entry
from lorebook.values import LoreEntry

MAX_CACHED_ENTRIES = 30_000
_MAX_PATCH = 500  # With more changed entries than this, reading the whole book again is simpler for the database.
_COLUMNS = [field.name for field in fields(LoreEntry) if field.name != "decorators"]
_KEY_LISTS = ("keys", "secondary_keys")
_OTHER_LISTS = ("also_scan", "triggers", "filter_names", "filter_tags")


@dataclass(frozen=True, slots=True)
class _Shelved:
    book: CompiledBook
    rows: dict[int, tuple[int, LoreEntry]]  # Each entry's version, and the entry before its decorators were applied.


_shelf: OrderedDict[int, _Shelved] = OrderedDict()
_lock = threading.Lock()


def compiled(book: Book) -> CompiledBook:
    with _lock:
        known = _shelf.get(book.pk)
        if known and known.book.version == book.version:
            _shelf.move_to_end(book.pk)
            return known.book
    rows = _read_entries(book, known.rows if known else {})
    fresh = CompiledBook(
        (entry for _, entry in rows.values()),
        id=book.pk,
        version=book.version,
        name=book.name,
        resident=book.resident,
        by_meaning=book.by_meaning,
    )
    with _lock:
        _shelf.pop(book.pk, None)
        size = sum(len(item.rows) + 1 for item in _shelf.values())
        while size > MAX_CACHED_ENTRIES:
            size -= len(_shelf.popitem(last=False)[1].rows) + 1
        _shelf[book.pk] = _Shelved(fresh, rows)
    return fresh


def lore_entry(values: Mapping[str, Any]) -> LoreEntry:
    """The scanner's view of an entry's fields."""
    keys = {name: tuple(dict.fromkeys(filter(str.strip, values.get(name, ())))) for name in _KEY_LISTS}
    lists = {name: tuple(values.get(name, ())) for name in _OTHER_LISTS}
    return LoreEntry(**{**values, **keys, **lists})


def _read_entries(book: Book, known: dict[int, tuple[int, LoreEntry]]) -> dict[int, tuple[int, LoreEntry]]:
    """After an edit, only the changed entries are read again."""
    wanted = Entry.objects.filter(book=book.pk)
    rows = {}
    if known:
        versions = dict(wanted.values_list("id", "version"))
        rows = {id: row for id, row in known.items() if versions.get(id) == row[0]}
        if len(changed := versions.keys() - rows.keys()) <= _MAX_PATCH:
            wanted = wanted.filter(pk__in=changed)
    for values in wanted.values("version", *_COLUMNS).iterator():
        rows[values["id"]] = (values.pop("version"), lore_entry(values))
    return dict(sorted(rows.items()))
