"""Streams many replies at once beside many idle sockets, on both set-ups. Prints one JSON line for each.

Lag runs from the provider sending a token until a tab has it. The provider and the tabs share the machine.
"""

import argparse
import asyncio
import json
import os
import re
import resource
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from uuid import uuid4

import aiohttp
import orjson
import psutil
import uvloop
from aiohttp import web

from tests.bench.speed import resident_mb
from tests.support.server import Site
from tests.support.services import Postgres, Redis, free_port

SET_UP = """
from django.test import Client
from chatapp.characters.models import Character
from chatapp.chats.actions import start_chat
from chatapp.connections.actions import add_connection
admin = User.objects.create_superuser("admin")
connection = add_connection(admin, provider="custom", base_url=url, model="scripted")
connection.shared = True
connection.save()
character = Character.objects.create(owner=admin, shared=True, name="Maren", greetings=["Hello."])
result = []
for number in range(members):
    user = User.objects.create_user(f"member{number}")
    client = Client()
    client.force_login(user)
    chats = [start_chat(user, character).get_absolute_url() for _ in range(2)]
    result.append([f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}", *chats])
"""
STORED = """
from chatapp.chats.models import Message
result = {m.parent.text: m.text for m in Message.objects.filter(depth=2, status="done").select_related("parent")}
"""
TOKEN = re.compile(r"r(\d+)t(\d+)")


def tokens_of(reply, count):
    """Each names its reply and its place, so a lost or a stray one shows. Paragraphs are of an ordinary length."""
    return [f"r{reply}t{place}" + ("\n\n" if place % 60 == 59 else " ") for place in range(count)]


class Provider:
    """Much lighter than the tests' own, which would take a core at this rate."""

    def __init__(self, options):
        self.options, self.sent = options, {}
        self.streaming = self.most_at_once = 0

    async def answer(self, request):
        reply = int((await request.json())["messages"][-1]["content"])
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        self.streaming += 1
        self.most_at_once = max(self.most_at_once, self.streaming)
        started, self.sent[reply] = time.monotonic(), []
        for place, token in enumerate(tokens_of(reply, self.options.tokens)):
            # Lag counts from when a token is due, so a provider that falls behind cannot flatter the site.
            due = started + place / self.options.rate
            await asyncio.sleep(due - time.monotonic())
            self.sent[reply].append(due)
            await response.write(b"data: %b\n\n" % orjson.dumps({"choices": [{"delta": {"content": token}}]}))
        await response.write(b'data: {"choices":[{"delta":{},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n')
        self.streaming -= 1
        return response


async def open_tab(session, site, cookie, path):
    socket = await session.ws_connect(f"{site.url}/ws{path}", origin=site.url, headers={"Cookie": cookie})
    await socket.send_json({"number": 1, "command": {"do": "hello", "first": 0, "last": None, "versions": {}}})
    return socket, (await socket.receive_json())["state"]["leaf"]


async def chat(reply, socket, leaf, provider, lags):
    """Whether the tab ended with exactly its own reply, having seen nobody else's."""
    await asyncio.sleep(reply * provider.options.ramp / provider.options.replies)
    await socket.send_json(
        {"number": 2, "command": {"do": "send", "id": str(uuid4()), "text": str(reply), "follows": leaf}}
    )
    shown = 0
    async for message in socket:
        now, found = time.monotonic(), TOKEN.findall(message.data)
        if any(int(owner) != reply for owner, _ in found):
            return False
        newest = max((int(place) + 1 for _, place in found), default=0)
        lags += [now - due for due in provider.sent.get(reply, [])[shown:newest]]
        shown = max(shown, newest)
        if found and '"transcript"' in message.data and not (frame := orjson.loads(message.data))["state"]["live"]:
            drawn = TOKEN.findall(frame["html"][str(frame["state"]["leaf"])])
            return [int(place) for _, place in drawn] == list(range(provider.options.tokens))
    return False


async def stay(socket):
    async for _message in socket:  # Reading is what answers the server's pings.
        pass


async def measure(site, members, port, options):
    provider, app, lags = Provider(options), web.Application(), []
    app.router.add_post("/v1/chat/completions", provider.answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session, asyncio.timeout(600):
        idle = []
        for number in range(options.idle):
            cookie, _, path = members[number % len(members)]
            idle.append(asyncio.create_task(stay((await open_tab(session, site, cookie, path))[0])))
        tabs = [await open_tab(session, site, cookie, path) for cookie, path, _ in members]
        await asyncio.sleep(3)
        server = psutil.Process(site.process.pid)
        server.cpu_percent()
        whole = await asyncio.gather(*(chat(n, *tab, provider, lags) for n, tab in enumerate(tabs)))
        figures = {
            "replies_at_once": provider.most_at_once,
            "shown_whole": sum(whole),
            "idle_sockets": sum(not task.done() for task in idle),
            "lag_median_ms": round(1000 * statistics.median(lags)),
            "lag_p99_ms": round(1000 * statistics.quantiles(lags, n=100)[-1]),
            "lag_max_ms": round(1000 * max(lags)),
            "web_cpu_percent": round(server.cpu_percent()),
            "web_mb": resident_mb(site.process.pid),
        }
    await runner.cleanup()
    return figures


def run(set_up, options):
    with ExitStack() as stack:
        services = (("DATABASE_URL", Postgres), ("REDIS_URL", Redis)) if set_up == "production" else ()
        environment = {name: stack.enter_context(service()).url for name, service in services}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="longtale-load-")))
        site, port = stack.enter_context(closing(Site(folder / "data", **environment))).start(), free_port()
        members = site.run(SET_UP, url=f"http://127.0.0.1:{port}/v1", members=options.replies)
        figures = uvloop.run(measure(site, members, port, options))
        stored = site.run(STORED)
    saved = sum(stored.get(str(n)) == "".join(tokens_of(n, options.tokens)) for n in range(options.replies))
    return {"set_up": set_up, **figures, "saved_whole": saved, "load_average": round(os.getloadavg()[0], 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set-up", choices=["embedded", "production"], action="append")
    parser.add_argument("--replies", type=int, default=200)
    parser.add_argument("--idle", type=int, default=1000)
    parser.add_argument("--rate", type=float, default=50, help="tokens a second in each reply")
    parser.add_argument("--tokens", type=int, default=1500, help="in each reply")
    parser.add_argument("--ramp", type=float, default=10, help="seconds over which the replies start")
    options = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))
    for set_up in options.set_up or ["embedded", "production"]:
        print(json.dumps(run(set_up, options)), flush=True)


if __name__ == "__main__":
    main()
