import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, serious_violations


def create_account(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password", exact=True).fill("a long tale")
    page.get_by_label("Password again").fill("a long tale")
    page.get_by_role("button", name="Create account").click()


@pytest.mark.parametrize("device", [DESKTOP, PHONE | {"color_scheme": "dark"}], ids=["desktop", "dark phone"])
def test_a_household_moves_in(open_page, device):
    ada, ben = open_page(timezone_id="Asia/Tokyo", **device), open_page(**device)
    ada.goto("/")
    assert serious_violations(ada) == []
    create_account(ada, "ada")
    expect(ada).to_have_url(re.compile("/connections/new/"))

    ada.goto("/members/")
    ada.get_by_label("Who is it for?").fill("Ben")
    ada.get_by_role("button", name="Make a link").click()
    ada.get_by_role("button", name="Copy").click()
    expect(ada.locator("#toast")).to_have_text("Copied.")
    assert serious_violations(ada) == []

    ben.goto(ada.get_by_label("Link", exact=True).input_value())
    create_account(ben, "ben")
    expect(ben.get_by_role("link", name="Characters").first).to_be_visible()

    ada.goto("/settings/")
    expect(ada.get_by_text("Asia/Tokyo")).to_be_visible()
    ada.get_by_label("Theme").select_option("Dark")
    ada.get_by_role("button", name="Save").click()
    expect(ada.locator("html")).to_have_attribute("data-theme", "dark")
    ada.get_by_label("Theme").select_option("As my device")
    ada.get_by_role("button", name="Save").click()
    expect(ada.locator("html")).to_have_attribute("data-theme", "auto")

    for path in ("/settings/site/", "/account/", "/account/delete/", "/no-such-page/", "/members/2/"):
        ada.goto(path)
        assert serious_violations(ada) == [], path
    ada.get_by_label("Can sign in").uncheck()
    ada.get_by_role("button", name="Save").click()
    expect(ada.get_by_text("Deactivated")).to_be_visible()

    ben.reload()
    expect(ben.get_by_role("button", name="Sign in")).to_be_visible()
    assert serious_violations(ben) == []
