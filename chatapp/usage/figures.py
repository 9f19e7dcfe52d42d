"""Money and shares as people read them."""

from decimal import Decimal


def dollars(amount: Decimal | float | None) -> str:
    """Cents for sums, and two significant digits for the fractions of a cent that one turn costs."""
    if amount is None:
        return "—"
    size = abs(Decimal(str(amount)))
    places = 2 if not size or size >= Decimal("0.1") else min(1 - size.adjusted(), 7)
    digits = f"{size:,.{places}f}"
    if places > 2:
        digits = digits.rstrip("0").ljust(4, "0")
    return f"{'-' if amount < 0 else ''}${digits}"


def percent(share: float | None) -> str:
    """Rounded down, so that only a whole is 100%."""
    return "—" if share is None else f"{int(share * 100 + 1e-9)}%"
