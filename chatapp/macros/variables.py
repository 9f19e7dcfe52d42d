"""What the variable macros do to a value. Values are texts, and count as numbers when they look like one."""

import json
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

_NUMBER = re.compile(r"\s*[-+]?(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})\s*")


def is_true(value: str) -> bool:
    return value.strip().lower() not in {"", "false", "0", "off", "no"}


def as_text(stored: Any) -> str | None:
    # Imported chats hold numbers, lists and booleans too.
    return stored if stored is None or isinstance(stored, str) else json.dumps(stored, ensure_ascii=False)


def _number(value: str | None) -> Decimal | None:
    return Decimal(0) if not value else Decimal(value.strip()) if _NUMBER.fullmatch(value) else None


def _add(old: str | None, value: str) -> str:
    left, right = _number(old), _number(value)
    if left is None or right is None or not value:
        return (old or "") + value
    return f"{(left + right).normalize():f}"


def _subtract(old: str | None, value: str) -> str | None:
    left, right = _number(old), _number(value)
    return old if left is None or right is None else f"{(left - right).normalize():f}"


def _comparing(test: Callable[[Any, Any], bool]) -> Callable[[str | None, str], str]:
    def compare(old: str | None, value: str) -> str:
        left, right = _number(old), _number(value)
        return as_text(left is not None and right is not None and test(left, right)) or ""

    return compare


def _if_true_else(old: str | None, value: str) -> str:
    return old if old and is_true(old) else value


def _if_set_else(old: str | None, value: str) -> str:
    return value if old is None else old


class Operation(NamedTuple):
    result: Callable[[str | None, str], str | None]  # From the stored value and the argument. None is unset.
    reads: bool = True
    writes: bool = False
    shows: bool = True


_OPERATIONS = {
    "get": Operation(lambda old, value: old),
    "has": Operation(lambda old, value: as_text(old is not None)),
    "set": Operation(lambda old, value: value, reads=False, writes=True, shows=False),
    "delete": Operation(lambda old, value: None, reads=False, writes=True, shows=False),
    "add": Operation(_add, writes=True, shows=False),
    "sub": Operation(_subtract, writes=True, shows=False),
    "inc": Operation(lambda old, value: _add(old, "1"), writes=True),
    "dec": Operation(lambda old, value: _subtract(old, "1"), writes=True),
    "or": Operation(_if_true_else),
    "default": Operation(_if_set_else),
    "setor": Operation(_if_true_else, writes=True),
    "setdefault": Operation(_if_set_else, writes=True),
    "eq": Operation(lambda old, value: as_text((old or "") == value)),
    "ne": Operation(lambda old, value: as_text((old or "") != value)),
    **{name: Operation(_comparing(getattr(operator, name))) for name in ("lt", "le", "gt", "ge")},
}
# By macro name: what it does, and whether to a global variable.
VARIABLE_MACROS = {
    verb + suffix: (operation, suffix == "globalvar")
    for verb, operation in _OPERATIONS.items()
    for suffix in ("var", "globalvar")
}
