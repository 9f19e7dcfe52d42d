import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE
from tests.support.chat_page import ChatPage
from tests.support.provider import Hold

pytestmark = pytest.mark.embedded


def test_the_keyboard_does_everything_and_an_ime_enter_does_not_send(open_chat, provider):
    chat = open_chat()
    page, keys = chat.page, chat.page.keyboard
    keys.type("One")
    keys.press("Shift+Enter")
    keys.type("two?")
    chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    chat.box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    keys.press("ArrowLeft")
    keys.type("!")
    provider.script("The door", Hold())
    keys.press("Enter")
    keys.press("Enter")
    expect(chat.live).to_contain_text("The door")
    keys.press("Escape")
    expect(chat.finished()).to_contain_text("Stopped.")
    assert [request.messages[-1][1] for request in provider.requests] == ["One\ntwo!?"]

    keys.press("ArrowRight")
    expect(chat.last).to_contain_text("2 / 2")
    keys.press("ArrowLeft")
    expect(chat.last).to_contain_text("1 / 2")
    keys.press("ArrowUp")
    expect(page.get_by_label("The message")).to_be_focused()
    keys.type(" opens.")
    keys.press("Control+Enter")
    expect(chat.box).to_be_focused()
    expect(chat.last.locator(".prose")).to_have_text("The door opens.")
    keys.press("Shift+ArrowUp")
    expect(page.get_by_label("The message")).to_have_value("One\ntwo!?")
    keys.press("Escape")
    keys.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    keys.press("Escape")

    chat.last.get_by_role("button", name="More actions").press("Enter")
    keys.press("Tab")
    expect(page.locator("#message-menu button").first).to_be_focused()


def test_on_a_phone_enter_breaks_a_line_a_finger_swipes_and_the_site_installs(open_chat):
    chat = open_chat(PHONE, greetings=["Well met.", "You again."])
    chat.box.fill("One")
    chat.box.press("Enter")
    expect(chat.box).to_have_value("One\n")

    devtools = chat.page.context.new_cdp_session(chat.page)

    def swipe(start, end):
        y = chat.texts.last.bounding_box()["y"] + 10
        for kind, points in [("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])]:
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x in points]})

    swipe(300, 100)
    expect(chat.texts).to_have_text(["You again."])
    swipe(100, 300)
    expect(chat.texts).to_have_text(["Well met."])

    faults = {fault["errorId"] for fault in devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]}
    assert faults <= {"in-incognito"}
    assert '"standalone"' in devtools.send("Page.getAppManifest")["data"]


def test_a_draft_survives_a_reload_a_lost_connection_and_an_expired_sign_in(open_chat, site, provider, device):
    chat = open_chat(device)
    page = chat.page
    chat.box.fill("Knock.")
    page.reload()
    expect(chat.connected().box).to_have_value("Knock.")

    site.kill()
    expect(page.get_by_text("Reconnecting…")).to_be_visible()
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("as soon as the connection is back")).to_be_visible()
    site.start()
    expect(chat.texts).to_have_text(["Well met.", "Knock.", "Reply number 1."])

    chat.box.fill("Knock again.")
    page.context.clear_cookies()
    site.restart()
    page.get_by_label("Name", exact=True).fill("alice")
    page.get_by_label("Password").fill("alice-password")
    page.get_by_role("button", name="Sign in").click()
    expect(chat.connected().box).to_have_value("Knock again.")


def test_the_page_follows_a_reply_until_the_reader_scrolls_up(open_chat, provider, device):
    chat = open_chat(device, history=11)
    first, second = Hold(), Hold()
    provider.script("Rain.\n\n" * 40, "Thunder.", first, "\n\nHail." * 40, "\n\nSnow.", second, "\n\nSun.")
    chat.send("Weather?")
    expect(chat.page.get_by_text("Thunder.")).to_be_in_viewport()

    chat.scroller.evaluate("scroller => { scroller.scrollTop -= 300 }")
    expect(chat.page.get_by_role("button", name="Go to the end")).to_be_visible()
    place = chat.scroller.evaluate("scroller => scroller.scrollTop")
    first.release()
    expect(chat.page.get_by_text("Snow.")).to_be_attached()
    second.release()
    chat.finished()
    assert chat.scroller.evaluate("scroller => scroller.scrollTop") == place


def test_a_phone_that_wakes_on_a_dead_socket_catches_up(new_chat, open_page):
    path = new_chat()
    phone, sleeping = ChatPage(open_page("alice", **PHONE)), []

    def relay(socket):
        server = socket.connect_to_server()
        server.on_message(lambda frame: socket in sleeping or socket.send(frame))
        relayed.append(socket)

    relayed = []
    phone.page.route_web_socket("**/ws/**", relay)
    phone.open(path)
    sleeping += relayed
    ChatPage(open_page("alice")).open(path).say("Knock.")
    expect(phone.texts).to_have_count(1)

    phone.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(phone.texts).to_have_text(["Well met.", "Knock.", "Reply number 1."])
