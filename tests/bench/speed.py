"""Times the real server in Chromium on a folder written by referee/workload.py. Prints one JSON line.

The figures are those of referee/time_sillytavern.py, and docs/benchmarks.md defines them.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from tests.bench.refereeing import calls_in, referee
from tests.support.browser import DESKTOP, QUIET, chromium_path, sign_in
from tests.support.server import Site

SET_UP = """
from chatapp.chats.access import access_chat
from chatapp.chats.models import Chat
from chatapp.connections.actions import add_connection
from chatapp.lore import meaning
from chatapp.memories import recall
from chatapp.memories.actions import remember
from chatapp.turns.setup import load_setup
user = User.objects.get()
add_connection(user, provider="custom", base_url=url, model="deepseek-v4-flash", context=context)
chat = access_chat(user, Chat.objects.get().pk)
for message in chat.messages.order_by("depth")[3::4]:
    remember(chat, f"On day {message.depth}: {message.text[:120]}", source=message)
setup = load_setup(chat)
meaning.wait_until_ready(setup)
recall.wait_until_ready(setup)
assert chat.store.facts.count() == chat.messages.count() // 4
entries = sum(len(book.compiled.entries) for book in setup.books)
result = {"path": chat.get_absolute_url(), "messages": chat.messages.count(), "entries": entries}
"""
NOTE_ENTER = "addEventListener('keydown', () => { window.enteredAt = Date.now(); }, true);"
BYTES_LOADED = "performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0)"
DRAWN = """async () => {
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return document.querySelector('.passage.last') !== null;
}"""
WATCH_TURN = """() => {
    const last = () => document.querySelector('.passage.last');
    const before = last().id;
    window.turn = new Promise(resolve => {
        const timer = setInterval(() => {
            if (last().id === before || last().dataset.status === 'live') return;
            clearInterval(timer);
            resolve(last().dataset.status);
        }, 5);
    });
}"""


def busy_ms(devtools):
    metrics = devtools.send("Performance.getMetrics")["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def resident_mb(pid):
    server = psutil.Process(pid)
    return sum(process.memory_info().rss for process in [server, *server.children(recursive=True)]) >> 20


def open_chat(page, url):
    started = time.monotonic()
    page.goto(url)
    assert page.evaluate(DRAWN)
    return round(1000 * (time.monotonic() - started))


def fill(site, workload, url, context):
    assert site.command("prepare").returncode == 0
    site.cookie()
    done = site.command("import", workload / "card.json", workload / "chat.jsonl", "--user", "alice")
    assert done.returncode == 0, done.stderr
    return site.run(SET_UP, url=url, context=context)


def play(page, turns):
    """When Enter was pressed, and the main thread's time, for each turn."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable")
    entered, busy = [], []
    for turn in turns:
        page.wait_for_timeout(2000 if entered else 5000)
        before = busy_ms(devtools)
        page.fill("#draft", turn["user"])
        page.evaluate(WATCH_TURN)
        page.keyboard.press("Enter")
        assert page.evaluate("window.turn") == "done"
        busy.append(busy_ms(devtools) - before)
        entered.append(page.evaluate("window.enteredAt"))
    return entered, busy


def run(arguments, folder):
    scenario, log = arguments.workload / "scenario.json", folder / "requests.jsonl"
    with (
        referee(scenario, log, arguments.tokens_per_second) as url,
        closing(Site(folder / "data", LONGTALE_EMBEDDING_MODEL=None)) as site,
        sync_playwright() as playwright,
    ):
        chat = fill(site, arguments.workload, url, arguments.context)
        site.start()
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        page = sign_in(browser.new_page(**DESKTOP), site)
        page.add_init_script(NOTE_ENTER)
        page.goto(site.url + chat["path"], wait_until="networkidle")
        first_visit = page.evaluate(BYTES_LOADED)
        opened = [open_chat(page, site.url + chat["path"]) for _ in range(3)]
        entered, busy = play(page, json.loads(scenario.read_text(encoding="utf-8"))["turns"])
        memory = resident_mb(site.process.pid)
    arrived = [1000 * call["at"] for call in calls_in(log) if call["turn"] is not None]
    waits = [round(arrival - enter) for arrival, enter in zip(arrived, entered, strict=True)]
    return {
        "app": "longtale",
        "messages": chat["messages"],
        "lore_entries": chat["entries"],
        "open_chat_ms": statistics.median(opened),
        "first_send_ms": waits[0],
        "send_ms": statistics.median(waits[1:]),
        "browser_busy_ms": round(statistics.median(busy[1:])),
        "first_visit_kb": first_visit // 1024,
        "server_mb": memory,
        "load_average": round(os.getloadavg()[0], 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", type=Path, required=True)
    parser.add_argument("--context", type=int, default=32768, help="context size in tokens")
    parser.add_argument("--tokens-per-second", type=float, default=50)
    with tempfile.TemporaryDirectory(prefix="longtale-speed-") as folder:
        print(json.dumps(run(parser.parse_args(), Path(folder))))


if __name__ == "__main__":
    main()
