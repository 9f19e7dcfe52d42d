"""Reads the values of other apps' files, in which any field may be missing, null or of the wrong type."""

import hashlib
import json
import math
import re
from typing import Any

from lorebook.formats.loose import mapping as mapping


def text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    return str(value).replace("\r\n", "\n")


def line(value: Any) -> str:
    """A text that fits a name's column."""
    return re.sub(r"[\t\n\r]+", " ", text(value)).strip()[:200].rstrip()


def number(value: Any) -> float | None:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def whole(value: Any, default: int, highest: int = 10_000) -> int:
    result = number(value)
    return default if result is None or result < 0 else min(int(result), highest)


def flag(value: Any, default: bool = False) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("true", "1")
    return default if value is None else bool(value)


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in items(value) if isinstance(item, dict)]


def role(value: Any) -> str:
    return {"1": "user", "user": "user", "2": "assistant", "assistant": "assistant"}.get(text(value).lower(), "system")


def fingerprint_of(content: Any, picture: bytes = b"") -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode() + picture).hexdigest()
