"""Times starting the site, and changing a story through its socket, in a short and a very long chat.

It runs on PostgreSQL and Redis if DATABASE_URL and REDIS_URL are set. Prints one JSON line of milliseconds.
"""

import json
import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from tests.support.chat_page import start_chat
from tests.support.provider import ScriptedProvider
from tests.support.server import Site
from tests.support.tab import open_tab

LENGTHEN = """
chat.messages.update(text="The salt ran white to the edge of the sky, and the caravan went on over it. " * 6)
"""
MIDDLE = """
from chatapp.chats.models import Message
result = Message.objects.get(chat=chat, on_path=True, depth=depth).pk
"""


def ms(action):
    started = time.monotonic()
    action()
    return round(1000 * (time.monotonic() - started))


def time_story(site, provider, length):
    path = start_chat(site, provider, history=length, then=LENGTHEN)
    middle = site.run(MIDDLE, chat=int(path.split("/")[2]), depth=length // 2)
    times = {}
    with open_tab(site, path) as tab:

        def timed(name, **command):
            """Until the provider has the request, if the command makes one; else until the tab is redrawn."""
            calls, started = len(provider.requests), time.time()
            tab.ask(**command)
            assert "refused" not in tab.hear(lambda frame: frame["type"] == "answer")
            answered = time.time()
            tab.settle()
            ended = provider.requests[calls].arrived if len(provider.requests) > calls else answered
            times.setdefault(name, []).append(1000 * (ended - started))

        tab.say("Hello.")
        for _round in range(5):
            first = tab.state["leaf"]
            timed("regenerate", do="regenerate", id=str(uuid4()), message=first)
            timed("swipe_back", do="select", message=first)
            timed("edit", do="edit", id=str(uuid4()), message=tab.state["order"][-2], text="Good day.")
            timed("edit_as_branch", do="edit_as_branch", id=str(uuid4()), message=tab.state["order"][-2], text="Hi.")
            end = tab.state["leaf"]
            timed("branch_from_the_middle", do="branch", message=middle)
            timed("back_to_the_long_branch", do="select", message=end)
            timed("jump_to_the_end", do="end")
    return {name: round(statistics.median(each)) for name, each in times.items()}


def main():
    services = {name: os.environ.get(name) for name in ("DATABASE_URL", "REDIS_URL")}
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder) / "data", **services)) as site:
        figures = {"help": ms(lambda: site.command("--help")), "first_start": ms(site.start)}
        with ScriptedProvider(rules="none") as provider:
            figures |= {f"{length}_messages": time_story(site, provider, length) for length in (20, 20_000)}
        site.stop()
        print(json.dumps({**figures, "start": ms(site.start)}))


if __name__ == "__main__":
    main()
