"""From parsed JSON to the fields of a book and its entries."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from django.utils.translation import gettext as _

from lorebook.formats import dialects
from lorebook.formats.dialects import Raw, is_set
from lorebook.formats.fields import FIELDS, SOURCES
from lorebook.formats.loose import BadBook, flag, mapping, storable, text, texts

MAX_ENTRIES = 50_000
_CONTAINER_KEYS = {"entries", "data", "name", "description", "lorebookVersion", "kind", "type", "ver"}
_RISU_KEYS = {"insertorder", "alwaysActive", "secondkey"}
_KEY_NAMES = {"key", "keys", "keywords"}


@dataclass(frozen=True, slots=True)
class ParsedBook:
    name: str
    entries: list[Raw]  # The fields of `models.Entry` that the file sets.
    fields: Raw = field(default_factory=dict)  # The same for `models.Book`.


def is_book(data: Any) -> bool:
    """Whether the JSON is meant as a book, usable or not."""
    if isinstance(data, list):
        return any(isinstance(item, dict) and not _KEY_NAMES.isdisjoint(item) for item in data)
    data = mapping(data)
    return "entries" in data or data.get("spec") == "lorebook_v3" or data.get("type") == "risu"


def read_book(data: Any, name: str = "") -> ParsedBook:
    """`name` serves if the file has none."""
    book = mapping(data.get("data")) if mapping(data).get("spec") == "lorebook_v3" else mapping(data)
    listed = data if isinstance(data, list) else book.get("data" if book.get("type") == "risu" else "entries")
    if listed is None and book:
        listed = []
    if not isinstance(listed, dict | list):
        raise BadBook(_("It has no list of lore entries."))
    if len(listed) > MAX_ENTRIES:
        raise BadBook(_("A lorebook may have at most %(limit)s entries.") % {"limit": f"{MAX_ENTRIES:,}"})
    entries = []
    for place, raw in listed.items() if isinstance(listed, dict) else enumerate(listed):
        try:
            if isinstance(raw, dict):
                translate = _dialect(book, raw, in_list=isinstance(listed, list))
                entries.append(_read_entry(translate(storable(raw)), place))
            elif raw is not None:
                raise ValueError(_("an object was expected"))
        except ValueError as error:
            raise BadBook(_("Lore entry %(place)s: %(problem)s.") % {"place": place, "problem": error}) from None
    _renumber_repeats(entries)
    return _with_book_fields(storable({**book, "entries": None, "data": None}), name, entries)


def _dialect(book: Raw, entry: Raw, *, in_list: bool) -> Callable[[Raw], Raw]:
    if "lorebookVersion" in book or ("text" in entry and "content" not in entry):
        return dialects.from_novelai
    if book.get("kind") == "memory" or ("keywords" in entry and "content" not in entry):
        return dialects.from_agnai
    if book.get("type") == "risu" or ("key" in entry and "uid" not in entry and not _RISU_KEYS.isdisjoint(entry)):
        return dialects.from_risu
    if "key" not in entry and ("keys" in entry or (in_list and "uid" not in entry)):
        return dialects.from_card
    return dialects.from_world_info


def _read_entry(raw: Raw, place: int | str) -> Raw:
    def take(name: str, read: Callable[[Any], Any], holder: Raw = raw) -> Any:
        try:
            return read(value) if is_set(value := holder.pop(name, None)) else None
        except ValueError as error:
            raise ValueError(_("in “%(field)s”, %(problem)s") % {"field": name, "problem": error}) from None

    # SillyTavern writes null for the role of an entry that has no use for one, and it is given back that way.
    no_role = {"role": None} if raw.get("role", 0) is None else {}
    uid = str(raw.pop("uid", None)).strip()
    character_filter = dict(mapping(raw.pop("characterFilter", None)))
    entry = {
        "uid": next((int(digits) for digits in (uid, str(place)) if digits.isdecimal() and len(digits) < 16), None),
        **{item.name: take(item.in_world_info, item.read) for item in FIELDS},
        **_switches(raw.pop("longtale", None)),
        "enabled": not take("disable", flag),
        "also_scan": [source for source, (name, _card_name) in SOURCES.items() if take(name, flag)],
        "filter_names": take("names", texts, character_filter),
        "filter_tags": take("tags", texts, character_filter),
        "filter_excludes": take("isExclude", flag, character_filter),
        "extra": raw | no_role,
    }
    return {name: value for name, value in entry.items() if value is not None}


def _switches(ours: Any) -> Raw:
    return {
        name: value
        for name, value in mapping(ours).items()
        if name in ("resident", "by_meaning") and type(value) is bool
    }


def _renumber_repeats(entries: list[Raw]) -> None:
    """SillyTavern lets entries with one number overwrite each other. Here the later one gets a free number."""
    free = count(max((entry.get("uid", -1) for entry in entries), default=-1) + 1)
    seen = set()
    for entry in entries:
        if "uid" not in entry or entry["uid"] in seen:
            entry["uid"] = next(free)
        seen.add(entry["uid"])


def _with_book_fields(book: Raw, name: str, entries: list[Raw]) -> ParsedBook:
    try:
        name, description = text(book.get("name")).strip() or name, text(book.get("description"))
    except ValueError:
        raise BadBook(_("The lorebook's name or description is not text.")) from None
    extra = {key: value for key, value in book.items() if key not in _CONTAINER_KEYS}
    extensions = extra["extensions"] = dict(mapping(extra.get("extensions")))
    switches = _switches(extensions.pop("longtale", None))
    return ParsedBook((name or _("Lorebook"))[:200], entries, {"description": description, "extra": extra, **switches})
