"""A chat's socket, used as a browser tab uses it."""

import json
from contextlib import contextmanager
from itertools import count
from uuid import uuid4

from websockets.sync.client import connect

from tests.support.waiting import PATIENCE


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers, self.state = socket, count(1), {}
        self.html = {}  # By message id, as last drawn.
        self.ask(do="hello", first=0, last=None, versions={})
        self.hear(lambda frame: self.state)

    @property
    def last(self):
        return self.html[str(self.state["leaf"])]

    def ask(self, **command):
        self.socket.send(json.dumps({"number": next(self.numbers), "command": command}))

    def hear(self, wanted):
        while True:
            frame = json.loads(self.socket.recv(PATIENCE))
            self.state = frame.get("state", self.state)
            self.html |= frame.get("html", {})
            if wanted(frame):
                return frame

    def send(self, text):
        """Returns the command, which is safe to repeat."""
        command = {"do": "send", "id": str(uuid4()), "text": text, "follows": self.state["leaf"]}
        self.ask(**command)
        return command

    def settle(self):
        """The last message, once no reply is live."""
        if self.state["live"]:
            self.hear(lambda frame: not self.state["live"])
        return self.last

    def say(self, text):
        leaf = self.state["leaf"]
        self.send(text)
        self.hear(lambda frame: self.state["leaf"] != leaf or "refused" in frame)
        assert self.state["leaf"] != leaf
        return self.settle()


@contextmanager
def open_tab(site, path, *, cookie_of=None, **options):
    cookie = {"Cookie": (cookie_of or site).headers()["Cookie"]}
    with connect(
        f"ws://127.0.0.1:{site.port}/ws{path}", origin=site.url, additional_headers=cookie, **options
    ) as socket:
        yield Tab(socket)
