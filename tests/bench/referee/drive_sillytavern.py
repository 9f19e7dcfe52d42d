#!/usr/bin/env python3
"""Play a scenario through an installed SillyTavern, in headless Chromium.

SillyTavern runs on a fresh data directory with factory settings, except for the
connection, the context size and the response length. The scenario's card and its
lorebook are imported through the UI, and each turn is typed and sent with Enter.
Prints one JSON line; `turn_ms` runs from Enter until the reply is shown and saved.

Needs `node` and Chromium on PATH, and the `playwright` Python package.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

MODEL = "deepseek-v4-flash"
MAX_RESPONSE_TOKENS = 1024
TIMEOUT_S = 300
BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
BROWSER_ARGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",  # Plain software drawing costs less than an emulated GPU.
    # Fails every non-loopback request. Playwright's routing would do the same, but
    # it turns the HTTP cache off and slows each request down.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
# SillyTavern fills in the rest from its defaults. JSON is valid YAML.
OFFLINE_CONFIG = {
    "listen": False,
    "browserLaunch": {"enabled": False},
    "whitelistDockerHosts": False,
    "extensions": {"autoUpdate": False, "models": {"autoDownload": False}},
    "enableDownloadableTokenizers": False,
    "enableServerPluginsAutoUpdate": False,
}

# Playwright would collect every line that SillyTavern logs, a cost no user pays.
MUTE_CONSOLE = "for (const name of ['debug', 'log', 'info']) console[name] = () => {};"

WAIT_FOR_APP = """async () => {
    window.app = await import('/script.js');
    await new Promise(done => app.eventSource.once(app.event_types.APP_READY, done));
}"""

PRESS_CONNECT = """() => app.online_status !== 'no_connection'
    || document.querySelector('#api_button_openai').click()"""

# The swipe arrows are unlocked only once the send handler has returned, which is
# after the reply has been rendered and the chat saved.
WATCH_TURN = """timeoutMs => {
    const before = app.chat.length;
    window.turn = new Promise((resolve, reject) => {
        addEventListener('keydown', ({timeStamp: start}) => {
            const timer = setInterval(() => {
                const ms = performance.now() - start;
                const busy = app.is_send_press || app.isChatSaving || app.streamingProcessor
                    || document.body.classList.contains('hideAllSwipeButtons');
                if (busy && ms < timeoutMs) return;
                clearInterval(timer);
                if (!busy && app.chat.length === before + 2) return resolve(ms);
                const toasts = document.querySelector('#toast-container')?.innerText ?? '';
                reject(new Error(`no finished reply after ${Math.round(ms)} ms. ${toasts}`));
            }, 5);
        }, {capture: true, once: true});
    });
}"""


def stage(package: Path, work: Path) -> Path:
    """Copy the package into `work`: the server writes inside its own folder."""
    app = work / "app"
    shutil.copytree(
        package,
        app,
        ignore=lambda folder, _: ("node_modules", "data", ".git") if Path(folder) == package else (),
    )
    if (package / "node_modules").is_dir():
        (app / "node_modules").symlink_to(package / "node_modules")
    if package.parent.name == "node_modules":
        (work / "node_modules").symlink_to(package.parent)
    return app


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def server(app: Path, work: Path, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Run SillyTavern with its config, data and log under `work`."""
    config, log = work / "config.yaml", work / "server.log"
    config.write_text(json.dumps(OFFLINE_CONFIG))
    command = ["node", str(app / "server.js"), "--port", str(port)]
    command += ["--configPath", str(config), "--dataRoot", str(work / "data")]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + TIMEOUT_S
        while "SillyTavern is listening" not in (text := log.read_text(errors="replace")):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"SillyTavern did not start:\n{text[-2000:]}")
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def configure(work: Path, base_url: str, context: int, whole_words: str | None) -> None:
    """Edit the settings before the first page load; the default API is an outside host."""
    path = work / "data" / "default-user" / "settings.json"
    settings = json.loads(path.read_text(encoding="utf-8"))
    settings["main_api"] = "openai"
    settings["oai_settings"].update(
        chat_completion_source="custom",
        custom_url=base_url,
        custom_model=MODEL,
        stream_openai=True,
        max_context_unlocked=True,
        openai_max_context=context,
        openai_max_tokens=MAX_RESPONSE_TOKENS,
    )
    if whole_words:
        settings["world_info_settings"]["world_info_match_whole_words"] = whole_words == "on"
    path.write_text(json.dumps(settings), encoding="utf-8")


@contextmanager
def chromium() -> Iterator[Browser]:
    executable = next(filter(None, map(shutil.which, BROWSER_NAMES)), None)
    if executable is None:
        raise RuntimeError(f"none of {', '.join(BROWSER_NAMES)} is on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=BROWSER_ARGS)
        try:
            yield browser
        finally:
            browser.close()


def connect(page: Page) -> None:
    """Press Connect until it takes: on a busy machine the first press can be lost."""
    page.wait_for_function(PRESS_CONNECT, polling=3000)


def first_run(page: Page, port: int, user_name: str, api_key: str) -> None:
    """Answer the welcome dialog with the persona's name, then connect."""
    page.goto(f"http://127.0.0.1:{port}/")
    page.locator("dialog[open]:has(.onboarding) .popup-input").fill(user_name)
    page.locator("dialog[open]:has(.onboarding) .popup-button-ok").click()
    page.evaluate(WAIT_FOR_APP)
    page.click("#API-status-top")
    page.fill("#api_key_custom", api_key)
    connect(page)
    page.click("#API-status-top")


def import_card(page: Page, path: Path) -> int:
    """Import the card, open its chat and link its lorebook. Returns the entry count."""
    card = json.loads(path.read_text(encoding="utf-8"))["data"]
    expected = len((card.get("character_book") or {}).get("entries", []))
    page.click("#rightNavDrawerIcon")
    with page.expect_response("**/api/characters/import") as imported:
        page.set_input_files("#character_import_file", path)
    avatar = imported.value.json()["file_name"] + ".png"
    if card.get("tags"):
        page.locator("dialog[open]").get_by_text("Import None", exact=True).click()
    index = page.wait_for_function(
        "file => app.characters.findIndex(c => c.avatar === file) + 1", arg=avatar
    ).json_value()
    page.click(f'#rm_print_characters_block .character_select[data-chid="{index - 1}"]')
    if card.get("character_book"):
        # "Yes" on this offer imports the book but does not save the link; the menu does.
        offer = page.locator("dialog[open]", has_text="embedded World/Lorebook")
        offer.locator(".popup-button-cancel").click()
        offer.wait_for(state="detached")
        page.select_option("#char-management-dropdown", label="Import Card Lore")
        page.click("dialog[open] .popup-button-ok")
        page.wait_for_function("app.characters[app.this_chid].data.extensions.world")
        page.wait_for_selector("#WorldInfo.openDrawer")
    page.click("#send_textarea")  # Also closes the drawers.
    linked: int = page.evaluate(
        "async () => (await (await import('/scripts/world-info.js')).getSortedEntries()).length"
    )
    if linked != expected:
        raise RuntimeError(f"{linked} of the card's {expected} lorebook entries are linked")
    return linked


def send(page: Page, text: str) -> float:
    """Send one message and return the milliseconds until its reply has finished."""
    page.fill("#send_textarea", text)
    page.evaluate(WATCH_TURN, TIMEOUT_S * 1000)
    page.keyboard.press("Enter")
    return round(float(page.evaluate("window.turn")), 1)


def run(args: argparse.Namespace) -> dict[str, Any]:
    scenario = json.loads(args.scenario.read_text(encoding="utf-8"))
    turns = scenario["turns"][: args.turns]
    package = args.package.resolve()
    port = args.port or free_port()
    turn_ms: list[float] = []
    with tempfile.TemporaryDirectory(prefix="sillytavern-") as folder:
        work = Path(folder)
        with server(stage(package, work), work, port), chromium() as browser:
            configure(work, args.base_url, args.context, args.whole_words)
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.set_default_timeout(TIMEOUT_S * 1000)
            page.add_init_script(MUTE_CONSOLE)
            first_run(page, port, scenario["user_name"], args.api_key)
            entries = import_card(page, args.scenario.parent / scenario["card"])
            whole_words = page.is_checked("#world_info_match_whole_words")
            for number, turn in enumerate(turns, 1):
                turn_ms.append(send(page, turn["user"]))
                if number % 25 == 0:
                    print(f"turn {number}/{len(turns)}: {turn_ms[-1]} ms", file=sys.stderr)
    return {
        "app": "sillytavern",
        "version": json.loads((package / "package.json").read_text())["version"],
        "scenario": scenario["name"],
        "context": args.context,
        "whole_words": whole_words,
        "lore_entries": entries,
        "load_average": round(os.getloadavg()[0], 2),
        "median_ms": round(statistics.median(turn_ms), 1) if turn_ms else None,
        "turn_ms": turn_ms,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--package", type=Path, required=True, help="SillyTavern's folder")
    parser.add_argument("--scenario", type=Path, required=True, help="scenario JSON file")
    parser.add_argument("--base-url", required=True, help="OpenAI-compatible URL, with /v1")
    parser.add_argument("--api-key", required=True)
    parser.add_argument("--context", type=int, default=65536, help="context size in tokens")
    parser.add_argument("--turns", type=int, help="play only the first N turns")
    parser.add_argument("--port", type=int, help="SillyTavern's port (default: a free one)")
    parser.add_argument("--whole-words", choices=("on", "off"), help="lore key matching (factory setting: on)")
    # Exit through the context managers, so that the server and the browser stop too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    print(json.dumps(run(parser.parse_args())))


if __name__ == "__main__":
    main()
