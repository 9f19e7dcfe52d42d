"""What tokens cost, in US dollars per million."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, time
from decimal import Decimal
from functools import cache
from importlib.metadata import version
from typing import Any

from providers.profile import Json, Profile
from providers.types import Usage

SATURDAY = 5
_UNITS = {
    "input": "input",
    "cached": "cache_read",
    "written": "cache_write",
    "written_hour": "cache_write_1h",
    "output": "output",
}


@dataclass(frozen=True, slots=True)
class Rates:
    input: Decimal
    cached: Decimal
    written: Decimal  # Billed instead of `input`, not on top of it.
    output: Decimal

    @classmethod
    def of(cls, prices: Mapping[str, Any], *, hour: bool = False) -> "Rates | None":
        """Rates from whichever prices are known. A cache without a price of its own costs what input does."""
        known = {name: Decimal(price) for name, price in prices.items() if price is not None}
        if not {"input", "output"} <= known.keys():
            return None
        written = known.get("written", known["input"])
        if hour:
            written = known.get("written_hour", written)
        return cls(known["input"], known.get("cached", known["input"]), written, known["output"])

    def cost(self, usage: Usage) -> Decimal | None:
        if usage.prompt is None:
            return None
        cached = min(usage.cached or 0, usage.prompt)
        written = min(usage.written or 0, usage.prompt - cached)
        fresh = usage.prompt - cached - written
        total = fresh * self.input + cached * self.cached + written * self.written + (usage.output or 0) * self.output
        return total / 1_000_000


@cache
def price_list_version() -> str:
    return version("genai-prices")


def copy_listing(profile: Profile, base_url: str, model: str) -> Json:
    """The model's entry in genai-prices, as plain data to store.

    The library takes 30 MB and a third of a second to load, so a chat never touches it. An unknown host has no listed
    price, whatever it calls its model.
    """
    listing: Json = {"version": price_list_version()}
    if not (profile.price_list or base_url.startswith("https://")):
        return listing
    from genai_prices import data_snapshot, types

    try:
        _, listed = data_snapshot.get_snapshot().find_provider_model(model, None, profile.price_list or None, base_url)
    except LookupError:
        return listing
    periods = []
    for period in listed.prices if isinstance(listed.prices, list) else [types.ConditionalPrice(prices=listed.prices)]:
        tiers = {}
        for name, unit in _UNITS.items():
            price = getattr(period.prices, f"{unit}_mtok")
            if isinstance(price, types.TieredPrices):
                tiers[name] = [[-1, str(price.base)], *([tier.start, str(tier.price)] for tier in price.tiers)]
            elif price is not None:
                tiers[name] = [[-1, str(price)]]
        when = asdict(period.constraint) if period.constraint else {}
        periods.append({name: value.isoformat() for name, value in when.items()} | {"tiers": tiers})
    return listing | {"context": listed.context_window, "periods": periods}


def list_prices(listing: Json, at: datetime, prompt: int = 0, *, peak_on_weekdays_only: bool = False) -> Json:
    """The prices of a listing that hold at that time, for a prompt of that size."""
    at = at.astimezone(UTC)

    def holds(period: Json) -> bool:
        if "start_time" not in period:
            return at.date().isoformat() >= str(period.get("start_date", ""))
        if peak_on_weekdays_only and at.weekday() >= SATURDAY:
            return False
        start, end = time.fromisoformat(period["start_time"]), time.fromisoformat(period["end_time"])
        return start <= at.timetz() < end if start < end else not end <= at.timetz() < start

    period = next(filter(holds, reversed(listing.get("periods", []))), None)
    prices: Json = period["tiers"] if period else {}
    return {name: next(price for start, price in reversed(tiers) if prompt > start) for name, tiers in prices.items()}
