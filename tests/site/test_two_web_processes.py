"""Web processes share nothing but PostgreSQL and Redis, so each must notice what the other did."""

import json
import re
from contextlib import contextmanager
from itertools import count
from uuid import uuid4

import pytest
import requests
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from chatapp.accounts.sockets import SIGNED_OUT
from tests.support.chat_page import start_chat
from tests.support.provider import Hold
from tests.support.waiting import PATIENCE, wait_for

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


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers, self.state = socket, count(1), {}
        self.ask(do="hello", first=0, last=None, versions={})
        self.hear(lambda frame: self.state)

    def ask(self, **command):
        self.socket.send(json.dumps({"number": next(self.numbers), "command": command}))

    def hear(self, wanted):
        while True:
            frame = json.loads(self.socket.recv(PATIENCE))
            self.state = frame.get("state", self.state)
            if wanted(frame):
                return frame

    def send(self, text):
        self.ask(do="send", id=str(uuid4()), text=text, follows=self.state["leaf"])

    def say(self, text):
        leaf = self.state["leaf"]
        self.send(text)
        self.hear(lambda frame: self.state["leaf"] != leaf and not self.state["live"])


@pytest.fixture
def pair(production_site):
    return production_site, production_site.another().start()


@pytest.fixture
def open_tab(production_site, provider):
    path = start_chat(production_site, provider, then=LORE)

    @contextmanager
    def tab_on(web):
        cookie = {"Cookie": production_site.headers()["Cookie"]}
        with connect(f"ws://127.0.0.1:{web.port}/ws{path}", origin=web.url, additional_headers=cookie) as socket:
            yield Tab(socket)

    return tab_on


def test_a_tab_on_one_follows_and_stops_a_reply_running_on_the_other(pair, open_tab, provider):
    provider.script("The door ", Hold(), "opens.")
    with open_tab(pair[0]) as writing, open_tab(pair[1]) as watching:
        writing.send("Knock.")
        watching.hear(lambda frame: "The door" in str(frame) and watching.state["live"])

        watching.ask(do="stop")

        for tab in (writing, watching):
            last = tab.hear(lambda frame: 'data-status="stopped"' in "".join(frame.get("html", {}).values()))
            assert "The door" in str(last) and "opens" not in str(last)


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

    assert wait_for(lambda: requests.get(link).status_code == 200)
    assert web.stop() == 0
    with pytest.raises(requests.ConnectionError):
        requests.get(link)
