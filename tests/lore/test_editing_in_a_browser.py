import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, serious_violations
from tests.support.chat_page import ChatPage, start_chat

BOOK = """
from lorebook.models import Book, Entry
book = Book.objects.create(owner=user, name="Marsh")
character.books.add(book)
Entry.objects.create(book=book, title="The bell", keys=["bell"], content="The bell is bronze.")
"""
ALLOW_THE_PROVIDER = """
from chatapp.preferences.models import SiteOverrides
SiteOverrides.objects.update_or_create(defaults={"overrides": {"member_hosts": "127.0.0.1"}})
"""


def places_of(words, request):
    return [index for index, message in enumerate(request.body["messages"]) if words in str(message["content"])]


def test_a_members_edit_and_residency_reach_the_next_request_and_nobody_else(site, provider, open_page):
    site.cookie("alice")
    site.run(ALLOW_THE_PROVIDER)
    path = start_chat(site, provider, username="bob", then=BOOK)
    page = open_page("bob")
    chat = ChatPage(page).open(path)
    chat.say("I hear a bell.")
    chat.say("Onward.")
    assert places_of("bronze", provider.requests[-1]) == places_of("I hear a bell.", provider.requests[-1])

    page.get_by_role("button", name="Resident lore").click()
    page.locator("#lore-panel").get_by_role("link", name="Edit").click()
    page.locator("#id_content").fill("The bell is silver.")
    page.locator("#id_resident").select_option(label="No")
    entry_url = page.url
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page).to_have_url(site.url + path)

    chat.connected().say("The bell again.")
    request = provider.requests[-1]
    assert (places_of("bronze", request), places_of("silver", request)) == ([], [len(request.body["messages"]) - 1])
    chat.say("Onward.")
    chat.say("And on.")
    assert places_of("silver", provider.requests[-1]) == []

    other = open_page("carol")
    assert other.goto(entry_url).status == 404
    for url in ("/admin/lorebook/book/", "/admin/lorebook/entry/"):
        other.goto(url)
        expect(other.locator("body")).not_to_contain_text("Marsh")
        expect(other.locator("body")).not_to_contain_text("The bell")


@pytest.mark.parametrize(("device", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"])
def test_a_book_is_written_tried_and_changed_in_bulk_on_accessible_pages(open_page, device, scheme):
    page = open_page("bob", **device, color_scheme=scheme)

    def on(heading):
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        assert serious_violations(page) == []

    page.goto("/admin/lorebook/book/?back=/import/")
    on("Lorebooks")
    page.get_by_role("link", name="New lorebook").click()
    on("New lorebook")
    page.locator("#id_name").fill("Marsh")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("link", name="New entry").click()
    page.locator("#id_keys").fill("bell，钟")
    page.locator("#id_content").fill("The bell is bronze.")
    page.get_by_text("Timers", exact=True).click()
    page.locator("#id_sticky").fill("4")
    on("New entry")
    page.get_by_role("button", name="Save", exact=True).click()

    page.locator("input.action-select").check()
    page.locator("select[name=action]").select_option("disable")
    on("Marsh")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("Changed 1 entry.")).to_be_visible()
    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Text to try").fill("那口钟很大。")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#held-back")).to_contain_text("It is disabled")
    on("Try it")

    page.locator("#held-back a").click()
    page.get_by_role("link", name="History").click()
    page.wait_for_url("**/history/")
    assert serious_violations(page) == []
    page.go_back()
    page.get_by_role("link", name="Delete entry").click()
    page.wait_for_url("**/delete/")
    assert serious_violations(page) == []
    page.get_by_role("link", name="Back", exact=True).click()
    on("Import and export")
