import pytest

from chatapp.connections.actions import add_connection
from tests.support.provider import ScriptedProvider


@pytest.fixture
def provider():
    with ScriptedProvider() as provider:
        yield provider


@pytest.fixture
def connection(alice, provider):
    """Alice's default: paid, at $1 a million tokens of input, $0.10 cached and $2 of output."""
    connection = add_connection(alice, provider="custom", base_url=provider.url, model="scripted", key="sk-of-alice")
    connection.chosen_prices = {"input": "1", "cached": "0.1", "output": "2"}
    connection.save()
    return connection
