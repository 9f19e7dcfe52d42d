"""Other programs' entries, renamed to world info. Fields without a counterpart stay as they are."""

from typing import Any

from lorebook.formats.fields import CARD_NAMES
from lorebook.formats.loose import flag, mapping

Raw = dict[str, Any]


def is_set(value: Any) -> bool:
    return value is not None and value != ""


def _renamed(entry: Raw, **names: str) -> Raw:
    result = dict(entry)
    for ours, theirs in names.items():
        if is_set(value := result.pop(theirs, None)):
            result[ours] = value
    if is_set(enabled := result.pop("enabled", None)):
        result["disable"] = not flag(enabled)
    return result


def from_world_info(entry: Raw) -> Raw:
    return dict(entry)


def from_card(entry: Raw) -> Raw:
    """`use_regex` is kept but not obeyed: SillyTavern sets it on every entry, whatever the keys are."""
    # The first two names are NativeTavern's.
    result = _renamed(entry, order="insertionOrder", keysecondary="secondaryKeys")
    extensions = dict(mapping(result.pop("extensions", None)))
    if entry.get("case_sensitive") is True:
        extensions.setdefault("case_sensitive", True)
    for ours, theirs in CARD_NAMES.items():
        value = extensions.pop(theirs[1:], None) if theirs[0] == "." else result.pop(theirs, None)
        if is_set(value) or (value == "" and ours not in result):
            result[ours] = value
    if str(result.get("id")).isdecimal():
        result["uid"] = result.pop("id")
    for name, default in (("selective", False), ("position", 1), ("comment", entry.get("name"))):
        if not is_set(result.get(name)):
            result[name] = default
    return result | ({"extensions": extensions} if extensions else {})


def from_novelai(entry: Raw) -> Raw:
    order = mapping(entry.get("contextConfig")).get("budgetPriority") or 0
    return _renamed(entry, key="keys", content="text", comment="displayName", constant="forceActivation") | {
        "order": order
    }


def from_agnai(entry: Raw) -> Raw:
    return _renamed(entry, key="keywords", content="entry", comment="name", order="weight")


def from_risu(entry: Raw) -> Raw:
    result = _renamed(
        entry, keysecondary="secondkey", constant="alwaysActive", order="insertorder", probability="activationPercent"
    )
    # The misspelling is RisuAI's.
    if flag(mapping(entry.get("extentions")).get("risu_case_sensitive")):
        result["caseSensitive"] = True
    return result | {"selective": flag(entry.get("selective"))}
