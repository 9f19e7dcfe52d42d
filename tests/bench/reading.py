"""Times the chat in Chromium, and search: `uv run python -m tests.bench.reading`. Prints one JSON line.

It uses SQLite, unless DATABASE_URL names an empty database.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from tests.support.browser import DESKTOP, QUIET, chromium_path, sign_in
from tests.support.chat_page import ChatPage, start_chat
from tests.support.provider import Hold, Pause, ScriptedProvider
from tests.support.server import Site

SENTENCE = '*She sets the lamp down by the door.* "You came after all," she says, and the rain goes on outside. '
FILL = """
import random
from itertools import accumulate
rng = random.Random(1)
words = ["".join(rng.choices("abcdefghiklmnoprstuw", k=6)) for _ in range(20_000)]
signs = [chr(0x4E00 + number) for number in range(3000)]
ranks = list(accumulate(1 / (rank + 1) for rank in range(len(words))))

def line(number):
    if number % 10 == 0:
        return "的".join("".join(rng.choices(signs, cum_weights=ranks[:3000], k=12)) for _ in range(12)) + "。"
    return '*The %s.* "%s."' % tuple(" ".join(rng.choices(words, cum_weights=ranks, k=30)) for _ in range(2))

for _ in range({chats}):
    chat = actions.start_chat(user, character, greeting=False)
    tree.add_history(chat, ([Message(speaker=speakers[n % 2], text=line(n))] for n in range({length})))
result = [chat.get_absolute_url(), words[15_000]]
"""
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
BYTES_LOADED = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"
FINISHED = "new Promise(done => document.body.addEventListener('prompt:changed', () => done(), {once: true}))"


def tokens(count, per_second, *, paragraphs):
    words = (SENTENCE * 4 + "\n\n" * paragraphs).split(" ")
    return [step for n in range(count) for step in (words[n % len(words)] + " ", Pause(1 / per_second))]


class Meter:
    """Milliseconds of processor time, which other work on the machine disturbs less than it does the clock."""

    def __init__(self, site, page):
        self.server = psutil.Process(site.process.pid)
        self.devtools = page.context.new_cdp_session(page)
        self.devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        self.last = self.read()

    def read(self):
        metrics = self.devtools.send("Performance.getMetrics")["metrics"]
        browser = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
        return {"browser": browser, "server": sum(self.server.cpu_times()[:2])}

    def lap(self):
        before, self.last = self.last, self.read()
        return {name: round(1000 * (self.last[name] - before[name])) for name in before}


def reply(chat, meter):
    chat.page.evaluate(f"void (window.finished = {FINISHED})")
    meter.lap()
    chat.box.fill("And then?")
    chat.page.keyboard.press("Enter")


def measure_replies(site, provider, chat):
    meter, ordinary = Meter(site, chat.page), []
    for _ in range(4):
        provider.script(*tokens(200, 50, paragraphs=True))
        reply(chat, meter)
        chat.page.evaluate("window.finished")
        ordinary.append(meter.lap()["browser"])

    holds, quarters = [Hold() for _ in range(4)], []
    provider.script(*(step for hold in holds for step in (*tokens(1000, 200, paragraphs=False), hold)))
    reply(chat, meter)
    for hold in holds:
        hold.wait()
        quarters.append(meter.lap())
        hold.release()
    chat.page.evaluate("window.finished")
    return {"browser_ms_per_200_tokens": statistics.median(ordinary[1:]), "ms_per_1000_of_4000_tokens": quarters}


def answer_ms(page, path):
    times = []
    for _ in range(7):
        started = time.perf_counter()
        assert page.request.get(path).ok
        times.append(time.perf_counter() - started)
    return round(1000 * statistics.median(times))


def run(site, provider, browser, chats, length):
    path, rare = start_chat(site, provider, then=FILL.format(chats=chats, length=length))
    page = sign_in(browser.new_context(base_url=site.url, **DESKTOP).new_page(), site)
    chat = ChatPage(page).open(path)
    figures = {"messages": chats * length, "first_visit_kb": page.evaluate(BYTES_LOADED) // 1024}
    opened = []
    for _ in range(7):
        page.goto(path)
        opened.append(page.evaluate(DRAWN))
        chat.connected()
    figures["open_chat_ms"] = round(statistics.median(opened))
    pages = {"chat": path, "home": "/", "branches": f"{path}branches/"}
    pages |= {
        f"search {query}": f"/search/?q={query}" for query in ("the", rare, f"the {rare}", "absent", "的", "的一")
    }
    figures["page_ms"] = {name: answer_ms(page, address) for name, address in pages.items()}
    return figures | measure_replies(site, provider, chat) | {"load_average": round(psutil.getloadavg()[0], 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=int, default=10)
    parser.add_argument("--length", type=int, default=20_000, help="messages in each chat")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ScriptedProvider() as provider, sync_playwright() as playwright:
        site = Site(Path(folder) / "data", DATABASE_URL=os.environ.get("DATABASE_URL"))
        try:
            browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
            figures = run(site.start(), provider, browser, arguments.chats, arguments.length)
        finally:
            site.close()
    print(json.dumps(figures, ensure_ascii=False))


if __name__ == "__main__":
    main()
