"""Chromium, driven by Playwright, on the `site` fixture."""

import asyncio
import shutil

import pytest

from tests.support.needs import require

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
PATIENCE_MS = 30_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def sign_in(page, site, name="alice"):
    cookie, value = site.cookie(name)
    page.context.add_cookies([{"name": cookie, "value": value, "url": site.url}])
    return page


def serious_violations(page, rules=None):
    """What axe finds seriously wrong with the page as it stands, by all its rules or those named."""
    from axe_playwright_python.base import AXE_SCRIPT

    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    options = {"resultTypes": ["violations"], "selectors": False} | ({"runOnly": rules} if rules else {})
    found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    serious = [rule for rule in found if rule["impact"] in ("serious", "critical")]
    return [(rule["id"], node["html"]) for rule in serious for node in rule["nodes"]]


@pytest.fixture
def browser(monkeypatch):
    """Lasts one test, because Playwright keeps an event loop running that async tests cannot share."""
    from playwright.sync_api import expect, sync_playwright

    require(chromium_path(), "Chromium is not on the PATH.")
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        yield chromium
        chromium.close()
    asyncio._set_running_loop(None)


@pytest.fixture
def open_page(browser, site):
    """`open_page("bob", **PHONE)` is a tab in a browser of its own. A script error or a CSP breach fails the test."""
    faults = []

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def make(name=None, **options):
        context = browser.new_context(base_url=site.url, **{**DESKTOP, "locale": "en-US", **options})
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", note)
        context.on("weberror", lambda failure: faults.append(str(failure.error)))
        page = context.new_page()
        page.faults = faults  # A test that provokes one on purpose clears this.
        return sign_in(page, site, name) if name else page

    yield make
    assert faults == []


@pytest.fixture
def page(open_page):
    """A stranger's tab. Paths given to `page.goto` are relative to the site."""
    return open_page()


@pytest.fixture
def alice_page(open_page):
    return open_page("alice")
