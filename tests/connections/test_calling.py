from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.core.exceptions import ValidationError

from chatapp.connections import calling
from chatapp.connections.access import default_connection
from chatapp.connections.actions import add_connection
from chatapp.connections.models import Connection
from providers.types import ChatRequest, Finished, Section, TextDelta
from tests.support.provider import Fail, ScriptedProvider

HELLO = ChatRequest((Section("user", "Hello."),))


@async_to_sync
async def call(connection, request=HELLO):
    return [event async for event in calling.stream(connection, request)]


def test_a_call_streams_its_reply_without_a_query(connection, provider, django_assert_num_queries):
    provider.script("Good ", "day.")
    with django_assert_num_queries(0):
        *text, report, finished = call(connection)
    assert (text, finished) == ([TextDelta("Good "), TextDelta("day.")], Finished("stop"))
    assert connection.price_of(report.usage) == Decimal(report.usage.prompt + 2 * report.usage.output) / 10**6
    assert provider.requests[0].headers["Authorization"] == "Bearer sk-of-alice"


def test_the_key_is_encrypted_at_rest_and_opens_only_for_its_own_host(connection, provider):
    assert "sk-of-alice" not in str(Connection.objects.values().get())
    with ScriptedProvider() as elsewhere:
        Connection.objects.update(base_url=elsewhere.url)
        call(default_connection(connection.owner))
    assert "Authorization" not in elsewhere.requests[0].headers


@pytest.mark.parametrize(
    ("name", "listed", "pages"),
    [
        ("llamacpp", {"id": "/models/tale.gguf", "meta": {"n_ctx": 6000, "n_ctx_train": 131072}}, {}),
        ("vllm", {"id": "tale", "max_model_len": 6000}, {}),
        ("koboldcpp", {"id": "tale"}, {"/api/extra/true_max_context_length": {"value": 6000}}),
        ("lmstudio", {"id": "tale"}, {"/api/v0/models": {"data": [{"id": "tale", "loaded_context_length": 6000}]}}),
        ("custom", {"id": "tale", "context_length": "6000"}, {}),
    ],
)
def test_a_servers_own_context_outranks_a_larger_choice(transactional_db, alice, provider, name, listed, pages):
    provider.models, provider.pages = [listed], pages
    connection = add_connection(alice, provider=name, base_url=provider.url, model="tale", context=16000)
    async_to_sync(calling.refresh)(connection)
    assert Connection.objects.get().context == connection.context == 6000


def test_ollama_is_asked_for_the_context_that_it_has_loaded(transactional_db, alice, provider):
    loaded = []
    provider.pages = {
        "/api/ps": lambda: {"models": loaded},
        "/api/generate": lambda: loaded.append({"name": "tale:latest", "context_length": 8192}) or {"done": True},
    }
    connection = add_connection(alice, provider="ollama", base_url=provider.url, model="tale", free=True)
    assert connection.context == 4096
    async_to_sync(calling.refresh)(connection)
    assert connection.context == 8192


@pytest.mark.parametrize("page", [Fail(500), Fail(200, b"<html>"), {"data": 7}, {"data": [None, {"id": 3}]}, []])
def test_a_broken_model_list_does_not_stop_a_chat_from_opening(connection, provider, page):
    provider.pages["/v1/models"] = page
    async_to_sync(calling.refresh)(connection)
    assert connection.context == 32768


@pytest.mark.parametrize(
    ("free", "chosen", "reported", "context"),
    [
        (False, None, 10**6, 32768),
        (True, None, 10**6, 10**6),
        (False, 131072, 10**6, 131072),
        (False, None, 4096, 4096),
    ],
)
def test_a_paid_context_is_capped_unless_chosen(free, chosen, reported, context):
    assert Connection(free=free, chosen_context=chosen, reported_context=reported).context == context


@pytest.mark.parametrize("wrong", [{"provider": "deepsik"}, {"base_url": "models.example"}, {"key": "sk-a\nb"}])
def test_a_command_cannot_add_a_connection_that_the_page_would_refuse(alice, provider, wrong):
    with pytest.raises(ValidationError):
        add_connection(alice, **{"provider": "custom", "base_url": provider.url, "model": "m", **wrong})
