from playwright.sync_api import expect

from tests.support.browser import PHONE, serious_violations
from tests.support.provider import Hold

SET_UP = """
from chatapp.characters.models import Character
from chatapp.chats.actions import start_chat
from chatapp.connections.actions import add_connection
alice = User.objects.get()
connection = add_connection(alice, provider="llamacpp", base_url=url, model="scripted")
connection.chosen_prices = {"input": "1", "cached": "0.1", "output": "2"}
connection.save()
character = Character.objects.create(owner=alice, name="Maren", description="A guide. " * 200, greetings=["Hello."])
result = [start_chat(alice, character).pk, connection.pk]
"""


def test_a_comparison_its_inspector_and_a_probe_work_on_a_phone(site, open_page, provider):
    page = open_page("alice", **PHONE)
    chat, connection = site.run(SET_UP, url=provider.url)

    def check():
        assert serious_violations(page) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    provider.script("The north road.")
    provider.script("The south ", hold := Hold(), "road.")
    page.goto(f"/usage/chats/{chat}/compare/")
    page.get_by_label("Your next message").fill("Which way?")
    page.get_by_role("button", name="Write two replies").click()
    hold.wait()
    expect(page.get_by_text("Writing two replies")).to_be_visible()  # Or the reload could race the redirect.
    page.reload()
    expect(page.get_by_text("Writing two replies")).to_be_visible()
    assert "north" not in page.content()
    hold.release()
    expect(page.get_by_text("The south road.")).to_be_visible()
    check()
    page.get_by_role("button", name="Pick A").click()
    expect(page.get_by_text("You picked A.")).to_be_visible()
    check()

    page.get_by_label("The costs of this chat").get_by_role("link", name="Usage").click()
    check()
    page.locator("table.calls a").first.click()
    expect(page.get_by_text("You changed the prompt layout.")).to_be_visible()
    check()

    page.goto(f"/usage/connections/{connection}/probe/")
    page.get_by_role("button", name="Run the probe").click()
    expect(page.get_by_text("A growing chat pays for each token once.")).to_be_visible()
    check()
    page.goto("/usage/")
    expect(page.get_by_role("row", name="Probes")).to_be_visible()
    check()
