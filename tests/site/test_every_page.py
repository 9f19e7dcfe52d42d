"""Opens every page in a browser, with something on it, in both themes and at both sizes."""

import pytest
from playwright.sync_api import expect

from tests.site import routes
from tests.support.belongings import MARK
from tests.support.browser import DESKTOP, PHONE, serious_violations
from tests.support.waiting import wait_for

REPLY = f"""*She unrolls the map.* "Mind the {MARK}," *she says.* 那是灯塔。

| Stop | Time | Weather | Fare | Platform | Remarks |
|---|---|---|---|---|---|
| Nether Sallow | 11:52 | Underwater | Something kept too long | Northbound | `boots` |

[The timetable](https://example.org/) is at https://example.org/{"timetable" * 12}"""

FILL = """
from tests.site.furnishing import furnish
result = furnish(User.objects.get(username="alice"), url)
"""

# Routes that only ever send the browser to another page of this walk.
SIGNPOSTS = {
    *routes.named("accounts", "first_run"),
    *routes.named("admin", "index app_list search login password_change password_change_done"),
    *(name for name in routes.PUBLIC | routes.PERSONAL | routes.OWNED if name.startswith("admin/")),
}
# Routes that answer only a request which a page has prepared.
ERRANDS = {"admin:autocomplete"}

UNFOLD = "for (const fold of document.querySelectorAll('details')) fold.open = true"
# The admin fades from one theme to the other, through colours that nobody reads in.
SETTLED = "!document.getAnimations().filter((fade) => fade.transitionProperty).map((fade) => fade.finish()).length"
# The chat scrolls in a box of its own, which cuts off what is too wide.
OVERFLOW = "Math.max(...[...document.querySelectorAll('html, #scroller')].map((e) => e.scrollWidth - e.clientWidth))"


def faults_of(page):
    """Every rule is tried at each size, and contrast, which alone depends on the theme, in the other theme too."""
    faults = []
    page.evaluate(UNFOLD)
    for device, themes in ((DESKTOP, ("light", "dark")), (PHONE, ("dark", "light"))):
        page.set_viewport_size(device["viewport"])
        width = device["viewport"]["width"]
        for theme, rules in zip(themes, (None, ["color-contrast", "link-in-text-block"]), strict=True):
            page.emulate_media(color_scheme=theme)
            wait_for(lambda: page.evaluate(SETTLED), "the theme to settle")
            faults += [(width, theme, *violation) for violation in serious_violations(page, rules)]
        if excess := page.evaluate(OVERFLOW):
            faults.append((width, f"{excess} px too wide"))
    return faults


def is_page(response):
    """As opposed to an action, a download or a piece of a page."""
    assert response.status in (200, 204, 405), f"{response.url} answers {response.status}"
    return response.status == 200 and "text/html" in response.headers["content-type"] and "<html" in response.text()


@pytest.mark.timeout(900)
def test_every_page_is_accessible_and_fits_a_phone(site, provider, open_page):
    stranger = open_page()
    stranger.goto("/")
    expect(stranger).to_have_url("/welcome/")
    faults = {"accounts:first_run": faults_of(stranger)}

    alice = open_page("alice")
    provider.script(MARK)
    provider.answer = lambda request: REPLY
    addresses = site.run(FILL, url=provider.url)
    seen = set()
    for name in sorted((routes.PUBLIC | routes.PERSONAL | routes.OWNED | routes.ADMINISTRATORS) - SIGNPOSTS - ERRANDS):
        page = stranger if name in routes.PUBLIC else alice
        for address in addresses[name]:
            response = page.request.get(address)
            if is_page(response) and response.url not in seen:
                seen.add(response.url)
                page.goto(address)
                faults[address] = faults_of(page)
    alice.goto(*addresses["usage:compare"])
    alice.get_by_role("button", name="Write two replies").click()
    expect(alice.locator(".pair .prose")).to_have_count(2)
    faults["a blind comparison"] = faults_of(alice)
    alice.goto("/no-such-page/")
    faults["not found"] = faults_of(alice)

    assert len(seen) > 45
    assert {address: found for address, found in faults.items() if found} == {}
