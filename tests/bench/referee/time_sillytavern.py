#!/usr/bin/env python3
"""Time an installed SillyTavern on a folder written by workload.py. Prints one JSON line.

docs/benchmarks.md defines the figures. Needs what drive_sillytavern.py and referee.py need.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import drive_sillytavern as tavern
from playwright.sync_api import CDPSession, Page

OPEN_CHAT = """async name => {
    await app.selectCharacterById(app.characters.findIndex(c => c.name === name));
    if (app.getCurrentChatId() !== 'workload') await app.openCharacterChat('workload');
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return app.chat.length;
}"""
NOTE_ENTER = "addEventListener('keydown', () => { window.enteredAt = Date.now(); }, true);"
BYTES_LOADED = "performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0)"


@contextmanager
def referee(scenario: Path, log: Path, tokens_per_second: float) -> Iterator[str]:
    port = tavern.free_port()
    command = [sys.executable, str(Path(__file__).with_name("referee.py")), "serve", str(scenario)]
    command += ["--port", str(port), "--log", str(log), "--tokens-per-second", str(tokens_per_second)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout and process.stdout.readline(), "the referee did not start"
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def busy_ms(browser: CDPSession) -> float:
    metrics = browser.send("Performance.getMetrics")["metrics"]
    return 1000 * float(next(m["value"] for m in metrics if m["name"] == "TaskDuration"))


def resident_mb(pid: int) -> int:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) // 1024


def open_chat(page: Page, port: int, character: str) -> tuple[int, int]:
    """Milliseconds from asking for the site until the chat is drawn, and its message count."""
    started = time.monotonic()
    page.goto(f"http://127.0.0.1:{port}/")
    page.evaluate(tavern.WAIT_FOR_APP)
    messages = page.evaluate(OPEN_CHAT, character)
    return round(1000 * (time.monotonic() - started)), messages


def run(args: argparse.Namespace) -> dict[str, Any]:
    scenario = json.loads((args.workload / "scenario.json").read_text(encoding="utf-8"))
    character = json.loads((args.workload / "card.json").read_text(encoding="utf-8"))["data"]["name"]
    port, entered, busy = tavern.free_port(), [], []
    with tempfile.TemporaryDirectory(prefix="sillytavern-") as folder:
        work, log = Path(folder), Path(folder) / "requests.jsonl"
        with (
            referee(args.workload / "scenario.json", log, args.tokens_per_second) as base_url,
            tavern.server(tavern.stage(args.package.resolve(), work), work, port) as server,
            tavern.chromium() as browser,
        ):
            tavern.configure(work, base_url, args.context, None)
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.set_default_timeout(tavern.TIMEOUT_S * 1000)
            page.add_init_script(f"{tavern.MUTE_CONSOLE} {NOTE_ENTER} performance.setResourceTimingBufferSize(9999);")
            tavern.first_run(page, port, scenario["user_name"], "test")
            first_visit_bytes = page.evaluate(BYTES_LOADED)
            entries = tavern.import_card(page, args.workload / "card.json")
            shutil.copy(args.workload / "chat.jsonl", work / "data/default-user/chats" / character / "workload.jsonl")
            page.evaluate(OPEN_CHAT, character)
            page.evaluate("app.saveSettings()")

            opened = [open_chat(page, port, character) for _ in range(3)]
            tavern.connect(page)
            devtools = page.context.new_cdp_session(page)
            devtools.send("Performance.enable")
            for turn in scenario["turns"]:
                page.wait_for_timeout(2000)  # Lets the last turn's saving finish, as a reader would.
                before = busy_ms(devtools)
                tavern.send(page, turn["user"])
                busy.append(busy_ms(devtools) - before)
                entered.append(page.evaluate("window.enteredAt"))
            memory = resident_mb(server.pid)
        calls = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    arrived = [1000 * call["at"] for call in calls if call["turn"] is not None]
    waits = [round(a - e) for a, e in zip(arrived, entered, strict=True)]
    return {
        "app": "sillytavern",
        "messages": opened[0][1],
        "lore_entries": entries,
        "open_chat_ms": statistics.median(ms for ms, _ in opened),
        "first_send_ms": waits[0],
        "send_ms": statistics.median(waits[1:]),
        "browser_busy_ms": round(statistics.median(busy[1:])),
        "first_visit_kb": first_visit_bytes // 1024,
        "server_mb": memory,
        "load_average": round(os.getloadavg()[0], 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--package", type=Path, required=True, help="SillyTavern's folder")
    parser.add_argument("--workload", type=Path, required=True)
    parser.add_argument("--context", type=int, default=32768, help="context size in tokens")
    parser.add_argument("--tokens-per-second", type=float, default=50)
    print(json.dumps(run(parser.parse_args())))


if __name__ == "__main__":
    main()
