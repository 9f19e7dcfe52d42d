from playwright.sync_api import expect

from tests.memories.stories import FENCE, extractor, is_aside
from tests.support.browser import serious_violations
from tests.support.chat_page import ChatPage, start_chat
from tests.support.server import wait_for

CAT = "alice has a cat called Miso."
A_DAY_PASSES = """
from datetime import timedelta
from django.db.models import F
from chatapp.chats.models import Message
from chatapp.memories.models import Reading
from chatapp.usage.models import Call
for model, field in ((Message, "created"), (Call, "started"), (Reading, "waiting_since")):
    model.objects.update(**{field: F(field) - timedelta(days=1)})
result = Message.objects.first().chat.character_id
"""


def test_a_fact_is_extracted_at_night_by_the_real_worker_and_reaches_the_next_days_chat(site, provider, alice_page):
    provider.answer = extractor({"My cat": CAT})
    chat = ChatPage(alice_page).open(start_chat(site, provider))
    chat.say("My cat is called Miso.")
    agree = alice_page.get_by_role("button", name="Yes, remember")
    agree.click()
    expect(agree).to_be_hidden()
    assert len(provider.requests) == 1

    character = site.run(A_DAY_PASSES)
    assert is_aside(provider.wait_for_requests(2))
    wait_for(lambda: "1 fact" in alice_page.request.get("/memories/").text(), "the fact to be stored")

    alice_page.goto(f"/characters/{character}/")
    alice_page.get_by_role("button", name="Start a chat").click()
    history = alice_page.get_by_role("button", name="Continue our history")
    history.click()
    expect(history).to_be_hidden()
    chat.connected().say("What is my cat called?")
    turn = provider.requests[-1].messages[-1][1]
    assert turn.index(CAT) < turn.index(FENCE)
    assert len(provider.requests) == 3


def test_a_message_is_remembered_then_pinned_edited_found_and_deleted(site, provider, alice_page):
    page = alice_page
    chat = ChatPage(page).open(start_chat(site, provider))
    chat.say("My cat is called Miso.")
    chat.choose(chat.message("Miso"), "Remember this")
    assert serious_violations(page) == []
    page.get_by_label("What to remember").fill(CAT)
    page.get_by_role("button", name="Remember", exact=True).click()
    chat.connected().choose_for_chat("Memories")

    row = page.locator(".memory")
    row.get_by_role("button", name="Pin").click()
    expect(row.get_by_role("button", name="Pin")).to_have_attribute("aria-pressed", "true")
    expect(row.get_by_role("button", name="Pin")).to_be_focused()
    assert serious_violations(page) == []
    row.get_by_role("button", name="Edit").click()
    row.get_by_label("What to remember").fill("alice has a cat called Tofu.")
    row.get_by_role("button", name="Save").click()
    expect(row.locator(".memory-text")).to_contain_text("Tofu")
    page.get_by_role("searchbox").fill("dog")
    expect(row).to_have_count(0)
    page.get_by_role("searchbox").fill("tofu")
    row.get_by_role("button", name="Delete").click()
    row.get_by_role("button", name="Hide the messages").click()
    expect(row.get_by_role("button", name="Hide the messages")).to_be_hidden()

    page.get_by_role("link", name="Back to the chat").click()
    chat.connected().say("What is my cat called?")
    assert "Miso" not in provider.requests[-1].text
    assert "Tofu" not in provider.requests[-1].text


def test_hiding_a_summarized_message_says_at_once_that_the_summary_is_held_back(site, provider, alice_page):
    chat = ChatPage(alice_page).open(start_chat(site, provider))
    chat.say("My cat is called Miso.")
    chat.choose_for_chat("Memories")
    alice_page.locator("[name=summary-text]").fill(CAT)
    alice_page.get_by_role("button", name="Save the summary").click()
    alice_page.get_by_role("link", name="Back to the chat").click()
    chat.connected()
    expect(alice_page.get_by_role("button", name="Yes, remember")).to_be_visible()
    chat.choose(chat.message("Miso"), "Hide from the model")
    alice_page.get_by_role("link", name="Check it").click()
    expect(alice_page.get_by_text("may tell a message that you edited, hid or deleted")).to_be_visible()
