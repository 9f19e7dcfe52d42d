from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest

from chatapp.connections.actions import add_connection
from chatapp.connections.models import Connection
from providers.types import Usage

MONDAY_PEAK, MONDAY_NOON, SUNDAY_PEAK = (
    datetime(2027, 1, day, hour, tzinfo=UTC) for day, hour in [(4, 2), (4, 12), (3, 2)]
)
USAGE = Usage(prompt=10_000, cached=8000, written=1500, output=200)


@pytest.fixture
def hosted(alice):
    """A stored connection that is never called."""

    def add(provider, model):
        return Connection.objects.get(pk=add_connection(alice, provider=provider, base_url="", model=model).pk)

    return add


@pytest.mark.parametrize(
    ("provider", "listed_as", "model"),
    [
        ("deepseek", "deepseek", "deepseek-v4-pro"),
        ("openai", "openai", "gpt-6-luna"),
        ("anthropic", "anthropic", "claude-haiku-5-5"),
        ("gemini", "google", "gemini-3.8-flash"),
        ("kimi", "moonshotai", "kimi-k3"),
        ("minimax", "minimax", "MiniMax-M3"),
        ("openrouter", "openrouter", "deepseek/deepseek-v4-flash"),
    ],
)
def test_the_stored_prices_agree_with_the_library(hosted, provider, listed_as, model):
    connection = hosted(provider, model)
    for at in (MONDAY_PEAK, MONDAY_NOON, datetime(2026, 11, 4, 7, tzinfo=UTC)):
        for prompt in (10_000, 100_000, 100_001, 600_000):
            usage = genai_prices.Usage(
                input_tokens=prompt, cache_read_tokens=8000, cache_write_tokens=1500, output_tokens=200
            )
            expected = genai_prices.calc_price(usage, model, provider_id=listed_as, genai_request_timestamp=at)
            assert connection.price_of(Usage(prompt, 8000, 1500, 200), at) == expected.total_price


def test_deepseek_has_no_peak_at_the_weekend(hosted):
    connection = hosted("deepseek", "deepseek-flash")
    peak, noon, weekend = (connection.price_of(USAGE, at) for at in (MONDAY_PEAK, MONDAY_NOON, SUNDAY_PEAK))
    assert peak == 2 * noon == 2 * weekend


def test_an_hours_cache_costs_twice_the_input_to_write(hosted):
    connection = hosted("anthropic", "claude-sonnet-5-5")
    assert (connection.rates().written / connection.rates().input, connection.cache_lifetime) == (1.25, 300)
    connection.hour_cache = True
    assert (connection.rates().written / connection.rates().input, connection.cache_lifetime) == (2, 3600)


def test_the_providers_figure_comes_first_then_the_owners_then_the_list(hosted):
    connection = hosted("anthropic", "claude-sonnet-5-5")
    listed = connection.rates()
    connection.chosen_prices = {"output": "3"}
    assert (connection.rates().input, connection.rates().output) == (listed.input, 3)
    assert connection.price_of(Usage(prompt=5, cost=Decimal("0.5"))) == Decimal("0.5")


def test_an_unknown_price_is_not_zero_and_an_address_makes_nothing_free(alice, provider):
    connection = add_connection(alice, provider="llamacpp", base_url=provider.url, model="deepseek-flash")
    assert connection.price_of(USAGE) is None
    connection.free = True
    assert connection.price_of(USAGE) == 0
