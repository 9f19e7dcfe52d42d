"""Values out of a provider's JSON, which may hold anything."""

from decimal import Decimal, InvalidOperation
from typing import Any

LARGEST_COUNT = 2**31 - 1


def dig(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def amount(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() and 0 <= number <= LARGEST_COUNT else None


def count(*candidates: Any) -> int | None:
    """The first candidate that is a number of tokens. A missing count is unknown, not zero."""
    return next((int(number) for number in map(amount, candidates) if number is not None), None)


def text(value: Any) -> str:
    # PostgreSQL cannot store a NUL.
    return value.replace("\0", "") if isinstance(value, str) else ""
