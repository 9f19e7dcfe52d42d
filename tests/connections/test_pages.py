from decimal import Decimal

import pytest
from playwright.sync_api import expect

from chatapp.connections.access import default_connection, usable_connections
from chatapp.connections.actions import add_connection
from chatapp.connections.models import Connection
from chatapp.usage.models import Call
from providers.profiles import PROFILES
from tests.connections.test_calling import call
from tests.support.browser import serious_violations
from tests.support.provider import Fail, ScriptedProvider, Think

pytestmark = pytest.mark.django_db(transaction=True)


def edit(client, connection, **fields):
    form = {"base_url": connection.base_url, "model": connection.model, **fields}
    return client.post(connection.get_absolute_url(), form, follow=True)


def test_a_person_pastes_a_key_picks_from_the_list_and_tests_it(alice_page, provider):
    page = alice_page
    provider.key, provider.models = "sk-the-right-one", [{"id": "deepseek-v4-pro"}, {"id": "deepseek-flash"}]
    page.goto("/connections/new/")
    assert serious_violations(page) == []
    page.get_by_role("link", name="DeepSeek").click()
    page.get_by_text("More settings").click()
    page.get_by_label("Address").fill(provider.url)
    page.get_by_label("API key").fill("sk-a-wrong-one")
    expect(page.get_by_role("alert")).to_contain_text("did not accept the key")
    page.get_by_label("API key").fill(" sk-the-right-one ")
    expect(page.get_by_role("combobox", name="Model")).to_have_value("deepseek-flash")
    page.get_by_role("combobox", name="Model").select_option("deepseek-v4-pro")
    page.get_by_role("button", name="Save and test").click()

    expect(page.get_by_text("It works.")).to_be_visible()
    expect(page.get_by_text("A million tokens cost")).to_be_visible()
    assert [request.body["model"] for request in provider.requests] == ["deepseek-v4-pro"]
    assert "sk-the-right-one" not in page.content()
    assert serious_violations(page) == []


def test_every_provider_has_a_page(alice_client, settings):
    settings.EMBEDDED = True
    assert {alice_client.get(f"/connections/new/{name}/").status_code for name in PROFILES} == {200}


def test_saving_makes_no_paid_call_and_a_test_is_logged(alice_client, connection, provider):
    edit(alice_client, connection)
    assert provider.requests == []
    provider.script(Fail(402, "<b>Pay up</b>"))
    page = edit(alice_client, connection, test="yes")
    assert "out of credit" in page.text
    assert "<b>Pay up" not in page.text
    assert Call.objects.get().purpose == "test"


def test_what_the_list_says_about_the_model_is_kept_and_told(alice_client, provider):
    pricing = {"prompt": "0.000002", "completion": "0.00001", "input_cache_read": "0.0000001"}
    provider.models = [{"id": "a/b", "context_length": 16000, "pricing": pricing, "reasoning": {"mandatory": True}}]
    form = {"base_url": provider.url, "key": "sk-or", "model": "a/b", "test": "yes"}
    page = alice_client.post("/connections/new/openrouter/", form, follow=True)
    connection = Connection.objects.get()
    assert (connection.context, connection.rates().cached, connection.free) == (16000, Decimal("0.1"), False)
    assert "always thinks" in page.text
    assert "$2.00 new, $0.10 cached and $10.00 as output" in page.text
    assert provider.requests[0].body["reasoning"] == {"effort": "low"}


def test_a_test_tells_of_a_model_that_thinks_all_the_same(alice_client, connection, provider):
    provider.script(Think("Hm."), "Hello.")
    assert "although it was told not to" in edit(alice_client, connection, test="yes").text


def test_ollama_is_recognized_behind_a_plain_address(alice_client, provider):
    provider.models = [{"id": "tale:8b", "owned_by": "library"}]
    provider.pages["/api/ps"] = {"models": [{"name": "tale:8b", "context_length": 2048}]}
    alice_client.post("/connections/new/custom/", {"base_url": f"{provider.url}/chat/completions", "model": "tale:8b"})
    connection = Connection.objects.get()
    assert (connection.provider, connection.base_url, connection.context) == ("ollama", provider.url, 2048)


def test_the_old_key_never_goes_to_a_new_address(alice_client, connection):
    with ScriptedProvider() as new:
        listing = alice_client.post(f"{connection.get_absolute_url()}models/", {"base_url": new.url})
        assert "not sent to a new address" in listing.text
        assert edit(alice_client, connection, base_url=new.url, test="yes").status_code == 400
        edit(alice_client, connection, base_url=new.url, test="yes", forget_key="on")
        edit(alice_client, connection, base_url=new.url, test="yes", key="sk-new")
    assert [request.headers.get("Authorization") for request in new.requests] == [None, "Bearer sk-new"]
    assert "sk-of-alice" not in str(new.lookups)


def test_options_are_saved_shown_again_and_sent(alice_client, connection, provider):
    page = edit(alice_client, connection, extra_body='\ufeff{"xtc": 0.5}\r\n', price_input="0", price_output="1.50")
    connection.refresh_from_db()
    call(connection)
    assert (provider.requests[0].body["xtc"], connection.key) == (0.5, "sk-of-alice")
    assert (connection.rates().input, connection.rates().output) == (0, 1.5)
    assert "{&quot;xtc&quot;: 0.5}" in page.text


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("base_url", "file:///notes", "whole address"),
        ("base_url", "http://[broken", "whole address"),
        ("base_url", "http://models.example:port/v1", "whole address"),
        ("base_url", "https://me:secret@models.example/v1", "Leave out any password"),
        ("key", "sk-typed-key\r\nX-Other: 1", "no key has"),
        ("key", "sk-typed-key…", "no key has"),
        ("extra_body", "{top_k: 5}", "not JSON"),
        ("extra_body", "[" * 5000, "not JSON"),
        ("extra_body", "[1]", "one JSON object"),
        ("extra_body", '{"messages": []}', "set by Longtale"),
        ("chosen_context", "12", "512"),
        ("price_input", "-1", "greater than or equal to 0"),
        ("price_input", "NaN", "Enter a number"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(alice_client, connection, field, value, words):
    before = Connection.objects.values().get()
    page = edit(alice_client, connection, **{"key": "sk-typed-key", field: value})
    assert (page.status_code, Connection.objects.values().get()) == (400, before)
    assert words in page.text
    assert "sk-typed-key" not in page.text


def test_a_member_uses_a_shared_connection_but_cannot_open_it(alice_client, bob, bob_client, connection, provider):
    assert default_connection(bob) is None
    edit(alice_client, connection, shared="on", member_monthly_limit="5")
    assert call(default_connection(bob))
    assert provider.requests[0].headers["Authorization"] == "Bearer sk-of-alice"

    page = bob_client.get("/connections/").text
    assert "up to $5.00 a month" in page
    assert "sk-of-alice" not in page
    address = connection.get_absolute_url()
    assert bob_client.get(address).status_code == 404
    assert {bob_client.post(address + path).status_code for path in ("", "models/", "delete/")} == {404}

    edit(alice_client, connection)
    assert default_connection(bob) is None


def test_only_an_administrator_shares(alice, bob_client, provider):
    bob_client.post("/connections/new/custom/", {"base_url": provider.url, "model": "m", "shared": "on"})
    assert not Connection.objects.get().shared
    assert not usable_connections(alice)


def test_a_member_chooses_a_default_among_own_and_shared(bob, bob_client, connection, provider):
    Connection.objects.update(shared=True)
    first, second = (add_connection(bob, provider="custom", base_url=provider.url, model=name) for name in "ab")
    assert default_connection(bob) == first
    for chosen in (connection, second):
        bob_client.post(f"{chosen.get_absolute_url()}default/")
        assert default_connection(bob) == chosen
    bob_client.post(f"{second.get_absolute_url()}delete/")
    assert (default_connection(bob), default_connection(connection.owner)) == (first, connection)
