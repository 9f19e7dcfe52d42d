"""Whatever fails in the middle of a reply, nothing is lost or doubled, the user is told, and the site recovers."""

import os
import signal
import time

import pytest

from tests.support.chat_page import start_chat
from tests.support.provider import Drop, Hold, Raw
from tests.support.tab import open_tab

STORED = """
from chatapp.chats.models import Message
result = [[m.text, m.status] for m in Message.objects.filter(depth__gt=0).order_by("pk")]
"""
IMPATIENT = "user.connections.update(silence_seconds=1)"
WHOLE = [["Knock.", "done"], ["The door opens.", "done"]]


def knock(tab, provider):
    """Starts a reply and holds it after its first words. Returns the hold and the command that was sent."""
    provider.script("The door ", hold := Hold(), "opens.")
    command = tab.send("Knock.")
    tab.hear(lambda frame: "The door" in str(frame) and tab.state["live"])
    return hold, command


def assert_recovered(site, tab, provider, command, stored):
    tab.ask(**command)  # As a tab does when it is not sure that its send arrived.
    provider.script("Come in.")
    assert "Come in." in tab.say("Hello?")
    assert site.run(STORED) == [*stored, ["Hello?", "done"], ["Come in.", "done"]]
    assert len(provider.requests) == 2


@pytest.mark.parametrize("set_up", ["embedded", "production"])
def test_the_web_process_is_killed(request, set_up, provider):
    site = request.getfixturevalue(set_up)
    path = start_chat(site, provider)
    with open_tab(site, path) as tab:
        _, command = knock(tab, provider)
        # Only the last second may be missing.
        time.sleep(1)
        assert site.run(STORED)[-1] == ["The door ", "live"]
        site.restart()
    with open_tab(site, path) as tab:
        assert 'data-status="interrupted"' in tab.settle()
        assert "The door" in tab.last
        assert_recovered(site, tab, provider, command, [["Knock.", "done"], ["The door ", "interrupted"]])


def test_the_worker_is_killed(production, provider):
    with open_tab(production, start_chat(production, provider)) as tab:
        hold, command = knock(tab, provider)
        production.worker.close()
        hold.release()
        assert "The door opens." in tab.settle()
        assert_recovered(production, tab, provider, command, WHOLE)


def test_redis_restarts(production, provider):
    with open_tab(production, start_chat(production, provider)) as tab:
        hold, command = knock(tab, provider)
        production.redis.stop()
        hold.release()
        assert "The door opens." in tab.settle()
        production.redis.start()
        assert_recovered(production, tab, provider, command, WHOLE)
        # Frames flow through it again.
        knock(tab, provider)


def test_postgresql_restarts(production, provider):
    path = start_chat(production, provider)
    with open_tab(production, path) as tab:
        hold, command = knock(tab, provider)
        production.postgres.stop()
        try:
            hold.release()
            assert "cannot be saved" in tab.hear(lambda frame: frame["type"] == "trouble")["text"]
        finally:
            production.postgres.start()
    with open_tab(production, path) as tab:
        assert "The door opens." in tab.settle()
        assert_recovered(production, tab, provider, command, WHOLE)


def test_the_disk_fills(embedded, provider, full_disk):
    with open_tab(embedded, start_chat(embedded, provider)) as tab:
        hold, command = knock(tab, provider)
        with full_disk(embedded):
            hold.release()
            assert "disk is full" in tab.hear(lambda frame: frame["type"] == "trouble")["text"]
        assert "The door opens." in tab.settle()
        with full_disk(embedded):
            tab.send("Unsaved.")
            assert tab.hear(lambda frame: "refused" in frame)
        assert_recovered(embedded, tab, provider, command, WHOLE)


@pytest.mark.parametrize(
    "fault", [Hold(), Drop(), Raw(b"data: \xff\xfe{{{\n\n<html>502</html>")], ids=["stalls", "resets", "sends garbage"]
)
def test_the_provider(embedded, provider, fault):
    with open_tab(embedded, start_chat(embedded, provider, then=IMPATIENT)) as tab:
        provider.script("The door ", fault)
        command = tab.send("Knock.")
        tab.hear(lambda frame: 'data-status="failed"' in "".join(frame.get("html", {}).values()))
        assert "The door" in tab.last
        assert "Retry" in tab.last
        assert_recovered(embedded, tab, provider, command, [["Knock.", "done"], ["The door ", "failed"]])


def test_a_browser_stalls(embedded, provider, browser):
    import psutil
    from playwright.sync_api import expect

    from tests.support.browser import sign_in
    from tests.support.chat_page import ChatPage

    path = start_chat(embedded, provider)
    frozen = ChatPage(sign_in(browser.new_page(base_url=embedded.url), embedded)).open(path)
    ours = [each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()]
    words = [f"word{number} " + "\n\n" * (number % 20 == 0) for number in range(8000)]
    with open_tab(embedded, path) as tab:
        try:
            for process in ours:
                os.kill(process.pid, signal.SIGSTOP)
            provider.script(*words)
            assert "word7999" in tab.say("Knock.")
        finally:
            for process in ours:
                os.kill(process.pid, signal.SIGCONT)
    expect(frozen.texts).to_have_count(3)
    expect(frozen.last).to_have_attribute("data-status", "done")
    assert frozen.texts.last.inner_text().split() == "".join(words).split()
