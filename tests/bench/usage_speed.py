"""Times the usage pages and the limit check after a year of heavy use: `uv run python -m tests.bench.usage_speed`.

Pages are timed through Django's whole stack, without the network. DATABASE_URL selects an empty PostgreSQL database.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from tests.support.server import Site

FILL = """
import random
from datetime import timedelta
from decimal import Decimal
from django.db import connection as database
from django.utils import timezone
from chatapp.characters.models import Character
from chatapp.chats import tree
from chatapp.chats.models import Message
from chatapp.connections.actions import add_connection
from chatapp.usage.models import Call
from tests.support.provider import ScriptedProvider
from tests.support.story_fixtures import Story

rng, now = random.Random(1), timezone.now()
alice = User.objects.create_superuser("alice", password="alice-password", overrides={"monthly_limit": 500})
words = "the road went on through snow and pine until a grey mule stopped by the river".split()
prose = lambda count: " ".join(rng.choices(words, k=count))
characters = [Character.objects.create(owner=alice, name=f"Guide {n}", description=prose(900)) for n in range(30)]
with ScriptedProvider() as provider:
    connection = add_connection(alice, provider="custom", base_url=provider.url, model="scripted")
    connection.chosen_prices = {"input": "0.3", "cached": "0.006", "output": "1.2"}
    connection.save()
    story = Story(alice, characters[0])
    speakers = ("user", "character")
    Message.objects.all().delete()
    tree.add_history(story.chat, ([Message(speaker=speakers[n % 2], text=prose(70))] for n in range(2000)))

    def year():
        for day in range(364, -1, -1):
            started, today = now - timedelta(days=day, hours=1), rng.sample(characters, 4)
            for _ in range(calls // 365):
                character, prompt = rng.choice(today), rng.randrange(20000, 32000)
                cached = 0 if rng.random() < 0.04 else prompt - 400
                yield Call(
                    user=alice, purpose=rng.choice(["reply"] * 9 + ["extraction"]), started=started, ended=started,
                    day=started.date(), connection=connection, provider="custom", model="scripted", character=character,
                    chat_id=story.chat_id if rng.random() < 0.1 else None, prompt=prompt, cached=cached, output=300,
                    cost=Decimal((prompt - cached) * 300 + cached * 6 + 360000) / 10**9,
                    saved=Decimal(cached * 294) / 10**9, estimated=False,
                )

    Call.objects.bulk_create(year(), batch_size=1000)
    provider.answer = lambda request: prose(70)
    replies = [story.say(prose(30)).pk for _ in range(turns)]
if database.vendor == "postgresql":
    database.cursor().execute("VACUUM ANALYZE")
result = [story.chat_id, replies[0], replies[-1]]
"""

TIME = """
import statistics, time
from django.test import Client
from chatapp.chats.access import access_chat
from chatapp.turns.planning import preview
from chatapp.usage.calls import observe, open_call

alice, client = User.objects.get(), Client(headers={"host": "localhost"})
client.force_login(alice)

def median_ms(work):
    times = []
    for _ in range(11):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(1000 * statistics.median(times), 1)

def fetch(address):
    assert client.get(address).status_code == 200, address

pages = {
    "overview": "/usage/", "overview_year": "/usage/?days=365", "log": "/usage/log/", "chat": f"/usage/chats/{chat}/",
    "inspect_oldest": f"/usage/replies/{first}/", "inspect_newest": f"/usage/replies/{last}/",
    "preview": f"/usage/chats/{chat}/next/", "compare": f"/usage/chats/{chat}/compare/",
}
result = {name: median_ms(lambda: fetch(address)) for name, address in pages.items()}
start = time.perf_counter()
b"".join(client.get("/usage/export.csv"))
result["export"] = round(1000 * (time.perf_counter() - start))

chat, connection, opened = access_chat(alice, chat), alice.connections.get(), []
request = preview(chat).request
opening = lambda: open_call(alice, connection, request, purpose="reply", chat=chat)
result["open_call"] = median_ms(lambda: opened.append(opening()))
result["observe"] = median_ms(lambda: observe(opened.pop(), request, stepped=False, layout="ledger"))
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000, help="calls in the year")
    parser.add_argument("--turns", type=int, default=60, help="turns played in a full 32,768-token window")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "data", DATABASE_URL=os.environ.get("DATABASE_URL"))
        site.command("prepare").check_returncode()
        chat, first, last = site.run(FILL, **vars(options))
        print(json.dumps(vars(options) | {"ms": site.run(TIME, chat=chat, first=first, last=last)}))


if __name__ == "__main__":
    main()
