import pytest
from playwright.sync_api import expect

from providers.types import ToolCall
from tests.support.browser import serious_violations
from tests.support.provider import Hold

pytestmark = pytest.mark.embedded

LORE = """
from lorebook.models import Book, Entry
book = Book.objects.create(owner=user, name="Lore")
character.books.add(book)
Entry.objects.create(book=book, keys=["bell"], title="Old Patience", content="The bell weighs nine tons.")
Entry.objects.create(book=book, keys=["ferry"], title="The Ferry", content="The ferry leaves at dawn.")
"""


def test_swipes_steers_edits_and_branches_are_all_kept(open_chat, provider, device):
    chat = open_chat(device, greetings=["Well met.", "You again."])
    page = chat.page
    page.get_by_role("button", name="Next version").click()
    expect(chat.texts).to_have_text(["You again."])

    chat.say("Knock.")
    chat.last.get_by_role("button", name="Regenerate").click()
    expect(chat.last).to_contain_text("2 / 2")
    chat.choose(chat.last, "Steer and retry…")
    page.get_by_label("What should be different?").fill("Make it rain.")
    page.keyboard.press("Enter")
    expect(chat.last).to_contain_text("3 / 3")
    assert "Make it rain." in provider.requests[2].text
    chat.last.get_by_role("button", name="Previous version").click()
    expect(chat.texts).to_have_text(["You again.", "Knock.", "Reply number 2."])

    chat.last.get_by_role("button", name="Edit").click()
    page.get_by_label("The message").fill("It *opens*.")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(chat.last.locator("em")).to_have_text("opens")
    chat.say("Enter.")
    assert "It *opens*." in provider.requests[3].text
    assert "Make it rain." not in provider.requests[3].text

    chat.message("Knock.").get_by_role("button", name="Edit").click()
    page.get_by_label("The message").fill("Ring.")
    page.get_by_role("button", name="Send as a new branch").click()
    expect(chat.texts).to_have_text(["You again.", "Ring.", "Reply number 5."])
    chat.finished()
    chat.choose_for_chat("Branches")
    page.locator("#branches li", has_text="Reply number 4.").get_by_role("button", name="Switch").click()
    whole = ["You again.", "Knock.", "It opens.", "Enter.", "Reply number 4."]
    expect(chat.texts).to_have_text(whole)

    chat.connected().choose(chat.message("It opens."), "Branch from here")
    expect(chat.texts).to_have_text(whole[:3])
    page.get_by_role("button", name="Go back to what followed").click()
    expect(chat.texts).to_have_text(whole)

    chat.choose(chat.message("Knock."), "Delete")
    expect(chat.texts).to_have_count(4)
    page.get_by_role("button", name="Undo").click()
    expect(chat.texts).to_have_text(whole)
    chat.choose(chat.message("Knock."), "Hide from the model")
    expect(chat.message("Knock.")).to_contain_text("Hidden from the model")

    provider.script("I take my boots off.")
    chat.choose_for_writing("Draft my next line")
    expect(chat.box).to_have_value("I take my boots off.")
    chat.choose_for_writing("Write as the narrator")
    chat.say("Night falls.")
    assert "[Narrator] Night falls." in provider.requests[-1].text
    assert "Knock." not in provider.requests[-1].text
    chat.say("")
    expect(chat.texts).to_have_text([*whole, "Night falls.", "Reply number 7.", "Reply number 8."])


def test_a_turn_shows_its_lore_searches_and_leaks_and_an_entry_can_be_released(open_chat, provider, device):
    secret = """
from chatapp.memories.actions import remember
remember(chat, "Wren buried the key under Thornwick.", secret=True, names=["Thornwick"])
"""
    chat = open_chat(device, then=LORE + secret)
    page = chat.page
    chat.choose_for_chat("Note and settings")
    page.get_by_label("Author's note", exact=True).fill("Keep it wintry.")
    page.get_by_label("Scenario").fill("A customs house.")
    page.get_by_text("Replies", exact=True).click()
    page.get_by_label("Look things up").select_option("True")
    assert serious_violations(page) == []
    page.get_by_role("button", name="Save").click()

    provider.script(ToolCall("one", "search_lore", '{"query": "ferry at dawn"}'))
    provider.script("Try Thornwick.")
    reply = chat.connected().say("Ring the bell.")
    assert "Keep it wintry." in provider.requests[0].text
    assert "A customs house." in provider.requests[0].text
    page.get_by_text("Lore: Old Patience").click()
    expect(page.locator(".arrivals li")).to_have_text("Old Patience key “bell”")
    reply.get_by_text("Looked up 1 thing").click()
    expect(reply.get_by_role("link", name="The Ferry")).to_be_visible()
    expect(reply.locator(".leaks")).to_contain_text("it mentions “Thornwick”")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert serious_violations(page) == []
    reply.locator(".leaks").get_by_role("button", name="Regenerate").click()
    expect(chat.last).to_contain_text("2 / 2")

    page.get_by_role("button", name="Resident lore").click()
    entry = page.locator("#lore li", has_text="Old Patience")
    entry.get_by_role("button", name="Release").click()
    expect(entry).to_have_count(0)
    page.keyboard.press("Escape")
    chat.say("Onward.")
    chat.say("And on.")
    assert "nine tons" not in provider.requests[-1].text

    chat.choose(chat.message("Onward."), "Remember this")
    expect(page.get_by_label("What to remember")).to_have_value("alice: Onward.")


def test_a_cards_html_is_formatted_by_display_scripts_but_cannot_run_fetch_or_escape(open_chat, provider, device):
    greeting = (
        f'<style>main {{ display: none }}</style><img src="{provider.url}/map.png" onerror="window.ran = true">'
        '<div style="position: fixed; margin-top: -900px; height: 2000px; color: rgb(0, 0, 200)">Blue</div>'
    )
    script = r"""
from chatapp.presets.models import Script
Script.objects.create(owner=user, name="Health", find=r"/HP:(\d+)/g", replacement="<b>$1 health</b>", places=["output"])
"""
    chat = open_chat(device, greetings=[greeting], then=script)
    expect(chat.page.get_by_text("Blue")).to_have_css("color", "rgb(0, 0, 200)")
    expect(chat.page.get_by_text("Blue")).to_have_css("position", "static")

    provider.script("HP:7 ", hold := Hold(), "left.")
    chat.send("Status?")
    expect(chat.live.locator("b")).to_have_text("7 health")
    hold.release()
    expect(chat.finished().locator(".prose")).to_have_text("7 health left.")
    assert chat.page.evaluate("window.ran") is None
    assert not [lookup for lookup in provider.lookups if "map.png" in lookup.path]

    chat.choose_for_chat("Note and settings")
    chat.page.get_by_text("Reading", exact=True).click()
    chat.page.get_by_label("Pictures from other sites").select_option("True")
    with chat.page.expect_request(f"{provider.url}/map.png"):
        chat.page.get_by_role("button", name="Save").click()


def test_the_page_follows_the_reply_to_a_message_sent_as_a_branch(open_chat, provider, device):
    chat = open_chat(device, history=30)
    provider.script("A long way.\n\n" * 40)

    chat.message("Line 15.").get_by_role("button", name="Edit").click()
    chat.page.get_by_role("button", name="Send as a new branch").click()

    expect(chat.last.locator(".reply-usage")).to_be_in_viewport()
