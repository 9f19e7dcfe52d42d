"""From stored books to JSON values."""

from collections.abc import Iterable
from typing import Any

from lorebook.formats.dialects import Raw
from lorebook.formats.fields import CARD_NAMES, FIELDS, POSITION_NAMES, SOURCES
from lorebook.models import Book, Entry
from lorebook.values import Position


def write_world_info(book: Book) -> Raw:
    return _book_fields(book) | {"entries": {str(entry.uid): _world_entry(entry) for entry in _entries(book)}}


def write_character_book(books: Iterable[Book]) -> Raw:
    """A card has room for one book, so several are merged under the first one's name."""
    result: Raw = {}
    entries: list[Raw] = []
    for book in books:
        first_id = max((entry["uid"] + 1 for entry in entries), default=0)
        for entry in _entries(book):
            if result:
                entry.uid += first_id
                entry.resident = book.resident if entry.resident is None else entry.resident
                entry.by_meaning &= book.by_meaning
            entries.append(_world_entry(entry))
        result = result or _book_fields(book)
    # SillyTavern's copy of the card that a book once came from.
    result.pop("originalData", None)
    return {"extensions": {}, **result, "entries": [_card_entry(entry) for entry in entries]}


def _entries(book: Book) -> Iterable[Entry]:
    return book.entries.order_by("pk").iterator()


def _switches(holder: Book | Entry) -> Raw:
    """Longtale's own switches, where they are set."""
    switches: dict[str, bool] = {} if holder.resident is None else {"resident": holder.resident}
    switches |= {} if holder.by_meaning else {"by_meaning": False}
    return {"longtale": switches} if switches else {}


def _book_fields(book: Book) -> Raw:
    extensions = book.extra.get("extensions", {}) | _switches(book)
    return {**book.extra, "name": book.name, "description": book.description, "extensions": extensions}


def _world_entry(entry: Entry) -> Raw:
    result: dict[str, Any] = {
        "uid": entry.uid,
        **entry.extra,
        **{field.in_world_info: field.write(getattr(entry, field.name)) for field in FIELDS},
        **{name: source in entry.also_scan for source, (name, _) in SOURCES.items()},
        **_switches(entry),
        "disable": not entry.enabled,
        "characterFilter": {"isExclude": entry.filter_excludes, "names": entry.filter_names, "tags": entry.filter_tags},
    }
    if "role" in entry.extra and entry.role == "system":
        result["role"] = None
    return result


def _card_entry(world: Raw) -> Raw:
    extensions = world.pop("extensions", None)
    extensions = dict(extensions) if isinstance(extensions, dict) else {}
    uid = world.pop("uid")
    world["role"] = world["role"] or 0
    card = {
        "id": uid if isinstance(world.get("id", uid), int) else world["id"],
        "enabled": not world.pop("disable"),
        "position": POSITION_NAMES[world["position"] != Position.BEFORE_CHARACTER],
    }
    if not (world["characterFilter"]["names"] or world["characterFilter"]["tags"]):
        del world["characterFilter"]
    for ours, theirs in CARD_NAMES.items():
        if ours in world:
            (extensions if theirs[0] == "." else card)[theirs.lstrip(".")] = world.pop(ours)
    return {"use_regex": False, **world, **card, "extensions": extensions}
