"""Every address that is dialled here is one of the test's own servers."""

import socket

import pytest
from asgiref.sync import async_to_sync

from chatapp.connections import calling
from chatapp.connections.actions import add_connection
from chatapp.preferences.models import SiteOverrides
from providers import http
from providers.types import Problem, ProviderError
from tests.connections.test_calling import HELLO, call
from tests.support.provider import Fail, ScriptedProvider

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """A resolver for which every name under .example leads to loopback."""
    real = socket.getaddrinfo

    def resolve(host, *arguments, **options):
        return real("127.0.0.1" if str(host).endswith(".example") else host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


def connect(user, host, provider):
    return add_connection(user, provider="custom", base_url=f"http://{host}:{provider.port}/v1", model="m", key="sk-b")


def allow(hosts):
    SiteOverrides.objects.all().delete()
    SiteOverrides.objects.create(overrides={"member_hosts": hosts})


@pytest.mark.parametrize("host", ["127.0.0.1", "models.example", "[::ffff:127.0.0.1]", "2130706433"])
def test_a_member_cannot_reach_a_private_address_under_any_name(bob, provider, host):
    with pytest.raises(ProviderError) as caught:
        call(connect(bob, host, provider))
    assert caught.value.problem == Problem.UNREACHABLE
    assert provider.requests == []


def test_the_model_list_is_guarded_too(bob_client, provider):
    page = bob_client.post("/connections/new/ollama/models/", {"base_url": f"http://models.example:{provider.port}"})
    assert "private address" in page.text
    assert provider.lookups == []


def test_a_member_reaches_an_address_that_is_public(bob, provider, monkeypatch):
    monkeypatch.setattr(http, "is_public", lambda address: address == "127.0.0.1")
    assert call(connect(bob, "models.example", provider))


def test_a_listed_host_is_allowed_on_the_listed_port_alone(bob, provider):
    allow(f"other.example, Models.example:{provider.port}")
    assert call(connect(bob, "models.example", provider))
    assert call(connect(bob, "other.example", provider))
    with ScriptedProvider() as neighbour, pytest.raises(ProviderError, match="private address"):
        call(connect(bob, "models.example", neighbour))


def test_a_redirect_leads_nowhere(bob, provider):
    allow(f"models.example:{provider.port}")
    with ScriptedProvider() as private, pytest.raises(ProviderError, match="redirects"):
        provider.script(Fail(307, headers={"Location": f"{private.url}/chat/completions"}))
        call(connect(bob, "models.example", provider))
    assert private.requests == []


def test_a_member_does_not_ride_on_an_administrators_open_connection(alice, bob, provider):
    connections = [connect(user, "models.example", provider) for user in (alice, bob)]

    async def one_after_the_other():
        for connection in connections:
            [event async for event in calling.stream(connection, HELLO)]

    with pytest.raises(ProviderError, match="private address"):
        async_to_sync(one_after_the_other)()
    assert len(provider.requests) == 1


def test_only_the_open_internet_counts_as_public():
    private = ["10.0.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1", "fd00::1", "fe80::1", "fec0::1"]
    wrapped = ["::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "::10.0.0.1"]
    assert [address for address in private + wrapped if http.is_public(address)] == []
    assert all(map(http.is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]))
