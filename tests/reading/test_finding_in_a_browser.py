import pytest
from playwright.sync_api import expect

from tests.support.browser import serious_violations
from tests.support.chat_page import start_chat

pytestmark = pytest.mark.embedded

TOP = "passage => Math.round(passage.getBoundingClientRect().top)"


def test_a_long_chat_opens_at_its_end_and_loads_older_messages_without_a_jump(open_chat, device):
    window = """
    from chatapp.chats.models import Checkpoint
    Checkpoint.objects.create(chat=chat, at=tree.leaf(chat), first_depth=270, context=32768)
    """
    chat = open_chat(device, history=301, then=window)
    expect(chat.message("Line 300.")).to_be_in_viewport()
    assert chat.messages.count() < 50

    for _ in range(2):
        count = chat.messages.count()
        oldest = chat.page.locator("#" + chat.messages.first.get_attribute("id"))
        top = oldest.evaluate(f"passage => {{ passage.closest('#scroller').scrollTop = 0; return ({TOP})(passage) }}")
        expect(chat.messages).not_to_have_count(count)
        assert abs(oldest.evaluate(TOP) - top) <= 1
    expect(chat.page.locator("#window-line + .passage")).to_contain_text("Line 270.")

    chat.page.get_by_role("button", name="Go to the end").click()
    expect(chat.message("Line 300.")).to_be_in_viewport()


def test_chats_are_renamed_pinned_archived_searched_and_deleted(open_chat, site, provider, device):
    chat = open_chat(device, history=301, then='chat.messages.filter(depth=100).update(text="她在茶馆等你。")')
    page = chat.page
    start_chat(site, provider, name="Osric")
    chat.choose_for_chat("Rename")
    page.get_by_label("Title").fill("<The Pass>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("<The Pass>")

    def choose(title, item):
        page.get_by_role("button", name=f"Actions for {title}").click()
        page.get_by_role("button", name=item, exact=True).click()

    titles = page.locator(".shelf .title")
    page.goto("/")
    expect(titles).to_have_text(["Osric", "<The Pass>"])
    choose("<The Pass>", "Pin")
    expect(titles).to_have_text(["<The Pass>", "Osric"])
    choose("Osric", "Archive")
    expect(titles).to_have_text(["<The Pass>"])
    assert serious_violations(page) == []
    page.get_by_role("link", name="Archived").click()
    page.once("dialog", lambda question: question.accept())
    choose("Osric", "Delete chat")
    expect(page.get_by_text("The chat is deleted.")).to_be_visible()

    page.get_by_role("searchbox").fill("茶馆")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("茶馆")
    page.emulate_media(color_scheme="dark")
    assert serious_violations(page) == []
    titles.click()
    expect(chat.connected().message("茶馆")).to_be_in_viewport()
    chat.scroller.evaluate("scroller => { scroller.scrollTop = scroller.scrollHeight }")
    expect(chat.message("Line 120.")).to_be_attached()

    chat.box.fill("Back to the present.")
    page.get_by_role("button", name="Send").click()
    expect(chat.message("Reply number 1.")).to_be_in_viewport()
    expect(chat.message("Line 300.")).to_be_attached()
