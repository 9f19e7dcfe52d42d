from playwright.sync_api import expect

from tests.support.chat_page import ChatPage
from tests.support.provider import Drop, End, Fail, Hold, Think


def test_a_reply_streams_to_every_tab_and_reads_the_same_after_a_reload(open_chat, provider, device):
    chat = open_chat(device)
    provider.script(
        Think("She is wary."), '*She looks up.* "Who', hold := Hold(), ' goes there?"\n\n<img src=x onerror=f()>'
    )
    chat.send("Knock.")
    expect(chat.live.locator("em")).to_have_text("She looks up.")
    expect(chat.live.locator("q")).to_have_text('"Who')
    expect(chat.live.locator(".thinking > div")).to_be_hidden()
    chat.live.get_by_text("Thinking").click()

    second = ChatPage(chat.page.context.new_page()).open(chat.page.url)
    expect(second.live.locator(".prose")).to_have_text('She looks up. "Who')
    hold.release()
    expect(second.finished().locator("q")).to_have_text('"Who goes there?"')
    expect(chat.finished().get_by_text("She is wary.")).to_be_visible()
    expect(chat.last.locator(".reply-usage")).to_contain_text("tokens in")
    expect(chat.page.locator("#announcer")).to_contain_text("Who goes there?")

    streamed = second.last.evaluate("passage => passage.outerHTML")
    second.page.reload()
    assert second.connected().last.evaluate("passage => passage.outerHTML") == streamed

    provider.script("It opens ", hold := Hold(), "slowly.")
    chat.send("Knock again.")
    hold.wait()
    chat.page.close()
    second.page.goto("/")
    hold.release()
    second.page.go_back()
    expect(second.connected().finished().locator(".prose")).to_have_text("It opens slowly.")


def test_stopped_failed_and_cut_off_replies_keep_every_word_and_offer_a_way_on(open_chat, provider, device):
    chat = open_chat(device)
    provider.script(Fail(402, "Insufficient Balance"))
    expect(chat.say("Knock.").locator(".notice.error")).to_contain_text("Insufficient Balance")
    expect(chat.message("Knock.")).to_be_visible()

    provider.script("The door", Hold())
    chat.last.get_by_role("button", name="Retry").click()
    expect(chat.live).to_contain_text("The door")
    chat.page.get_by_role("button", name="Stop").click()
    expect(chat.finished()).to_contain_text("Stopped.")

    for steps, status in [(("creaks", End("length")), "cut_off"), (("open", Drop()), "failed"), (("wide.",), "done")]:
        provider.script(*steps)
        chat.last.get_by_role("button", name="Continue").click()
        expect(chat.last).to_have_attribute("data-status", status)
    expect(chat.texts).to_have_text(["Well met.", "Knock.", "The door creaks open wide."])


def test_after_a_kill_the_page_reconnects_and_shows_the_reply_as_interrupted(open_chat, provider, site):
    chat = open_chat()
    provider.script("The door ", Hold())
    chat.send("Knock.")
    site.run("""
        from chatapp.chats.models import Message
        from tests.support.server import wait_for
        wait_for(Message.objects.filter(text__startswith="The door").exists)
    """)
    site.kill()
    expect(chat.page.get_by_text("Reconnecting…")).to_be_visible()
    site.start()
    expect(chat.connected().last).to_contain_text("Interrupted")
    provider.script("opens.")
    chat.last.get_by_role("button", name="Continue").click()
    expect(chat.last.locator(".prose")).to_have_text("The door opens.")
