"""Web processes share nothing but PostgreSQL and Redis, so each must notice what the other did."""

import re

import pytest
import requests
from websockets.exceptions import ConnectionClosed

from chatapp.accounts.sockets import SIGNED_OUT
from tests.support import tab as tabs
from tests.support.chat_page import start_chat
from tests.support.provider import Hold

LORE = """
from lorebook.models import Book, Entry
book = Book.objects.create(owner=user, name="Lore")
character.books.add(book)
Entry.objects.create(book=book, keys=["bell"], content="The bell is called Patience.")
"""
CHANGE_LORE_AND_MEMORY = """
from chatapp.chats.models import Chat
from chatapp.memories.actions import remember
from lorebook.models import Entry
entry = Entry.objects.get(book__name="Lore")
entry.keys, entry.content = ["gong"], "The gong is called Haste."
entry.save()
remember(Chat.objects.get(), "Alice keeps a tortoise named Biscuit.")
"""


@pytest.fixture
def pair(production_site):
    return production_site, production_site.another().start()


@pytest.fixture
def open_tab(production_site, provider):
    path = start_chat(production_site, provider, then=LORE)
    return lambda web: tabs.open_tab(web, path, cookie_of=production_site)


def test_a_tab_on_one_follows_and_stops_a_reply_running_on_the_other(pair, open_tab, provider):
    provider.script("The door ", Hold(), "opens.")
    with open_tab(pair[0]) as writing, open_tab(pair[1]) as watching:
        writing.send("Knock.")
        watching.hear(lambda frame: "The door" in str(frame) and watching.state["live"])

        watching.ask(do="stop")

        for tab in (writing, watching):
            tab.hear(lambda frame, tab=tab: 'data-status="stopped"' in tab.last)
            assert "The door" in tab.last and "opens" not in tab.last


def test_neither_serves_a_stale_lore_or_memory_index(pair, open_tab, provider):
    for web in pair:
        with open_tab(web) as tab:
            tab.say("I ring the bell and feed the tortoise.")
        assert "called Patience" in provider.requests[-1].text

    pair[0].run(CHANGE_LORE_AND_MEMORY)

    for web in pair:
        with open_tab(web) as tab:
            tab.say("I strike the gong. What is my tortoise named?")
            sent = provider.requests[-1].text
            assert "called Haste" in sent and "Biscuit" in sent and "Patience" not in sent
            # Taking the turn back makes the other process find them for itself.
            for message in reversed(tab.state["order"][-2:]):
                tab.ask(do="delete", message=message)
                tab.hear(lambda frame, gone=message: tab.state["leaf"] != gone)


def test_a_password_change_on_one_closes_sockets_on_the_other(pair, open_tab):
    with open_tab(pair[1]) as tab:
        change = {"password": "alice-password", "new_password1": "another tale", "new_password2": "another tale"}
        requests.post(f"{pair[0].url}/account/", change, headers=pair[0].headers(), allow_redirects=False)

        with pytest.raises(ConnectionClosed, match=str(SIGNED_OUT)):
            tab.hear(lambda frame: False)


def test_several_workers_share_one_port_and_stop_together(production_site):
    web = production_site.another().start("--workers", "2")
    link = re.search(r"administrator at (\S+)", web.log)[1]

    assert requests.get(link).status_code == 200
    assert web.stop() == 0
    with pytest.raises(requests.ConnectionError):
        requests.get(link)
