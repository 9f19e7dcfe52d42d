"""What the connection pages ask of a provider: its models, what it says about one, and a test."""

from contextlib import suppress
from copy import copy

from asgiref.sync import async_to_sync

from chatapp.connections.calling import reach
from chatapp.connections.models import SMALLEST_CONTEXT, Connection
from chatapp.usage.asking import Answer, ask_sync
from chatapp.usage.models import Purpose
from providers import catalog
from providers.catalog import ListedModel
from providers.profiles import CUSTOM, SERVERS_BY_OWNER
from providers.types import ChatRequest, ProviderError, Section

TEST = ChatRequest((Section("user", "Greet me in one short sentence."),), sampling={"max_tokens": 100})
TEST_SECONDS = 120


@async_to_sync
async def models_of(connection: Connection) -> list[ListedModel]:
    async with reach(connection) as endpoint:
        return await catalog.list_models(endpoint)


@async_to_sync
async def _describe(connection: Connection) -> ListedModel | None:
    with suppress(ProviderError):  # Not every service has a list, and a local one may be off for now.
        async with reach(connection) as endpoint:
            return await catalog.describe(endpoint)
    return None


def learn_about_model(connection: Connection) -> None:
    """Fills in what the provider says, without saving."""
    model = None if connection.is_builtin else _describe(connection)
    if model and connection.profile.name == CUSTOM.name and model.owner in SERVERS_BY_OWNER:
        # It matters most for Ollama, which would cut long prompts unnoticed.
        connection.provider = SERVERS_BY_OWNER[model.owner].name
        model = _describe(connection)
    if model:
        if model.context and model.context >= SMALLEST_CONTEXT:
            connection.reported_context = model.context
        connection.reported_prices, connection.reported_always_thinks = model.prices, model.always_thinks


def try_out(connection: Connection) -> Answer:
    impatient = copy(connection)
    impatient.silence_seconds = connection.silence_seconds or TEST_SECONDS
    return ask_sync(connection.owner, impatient, TEST, purpose=Purpose.TEST)
