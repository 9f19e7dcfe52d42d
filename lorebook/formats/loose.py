"""JSON values as people's tools really write them. Each reader raises ValueError for what it cannot make sense of."""

import json
import math
import re
from typing import Any

from django.utils.translation import gettext as _

MAX_NESTING = 100

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# A comma does not end a key inside `/a{1,2}/` or `{{pick:a,b}}`, or after a backslash.
_KEY = re.compile(r"\s*(?:(/(?:\\.|[^/\\\n])+/[gimsuy]*)(?=\s*(?:[,，\n]|$))|((?:\{\{[^{}\n]*\}\}|\\[,，]|[^,，\n])+))")


class BadBook(ValueError):
    """Its message is worded for the person who chose the file."""


def parse_json(content: bytes) -> Any:
    try:
        return storable(json.loads(content))
    except UnicodeDecodeError:
        raise BadBook(_("It is not UTF-8 text.")) from None
    except json.JSONDecodeError as error:
        where = {"problem": error.msg, "line": error.lineno, "column": error.colno}
        raise BadBook(_("It is not valid JSON: %(problem)s (line %(line)d, column %(column)d).") % where) from None
    except (RecursionError, ValueError):
        raise BadBook(_("Its JSON is nested too deeply, or holds an endless number.")) from None


def storable(value: Any, depth: int = 0) -> Any:
    """Without what databases refuse: NUL, half of a surrogate pair, NaN and infinity."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("", value)
    if depth > MAX_NESTING:
        raise BadBook(_("Its JSON is nested too deeply, or holds an endless number."))
    if isinstance(value, dict):
        return {storable(name): storable(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError(_("text was expected"))
    return "" if value is None else str(value).replace("\r\n", "\n")


def flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "1.0", "false", "0", "0.0", "", "none"):
        raise ValueError(_("true or false was expected"))
    return word in ("true", "1", "1.0")


def number(value: Any, low: float = 0, high: float = 2**31 - 1) -> float:
    try:
        result = float(flag(value) if value in ("true", "false") else value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if math.isnan(result):
        raise ValueError(_("a number was expected"))
    return min(max(result, low), high)


def integer(value: Any, low: int = 0, high: int = 2**31 - 1) -> int:
    return round(number(value, low, high))


def texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text(item) for item in value if item is not None]
    return split_keys(text(value))


def split_keys(line: str) -> list[str]:
    keys = (pattern or re.sub(r"\\([,，])", r"\1", plain).strip() for pattern, plain in _KEY.findall(line))
    return [key for key in keys if key]


def join_keys(keys: list[str]) -> str:
    return ", ".join(key if split_keys(key) == [key] else re.sub("([,，])", r"\\\1", key) for key in keys)
