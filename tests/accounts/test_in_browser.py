from playwright.sync_api import expect

from tests.support.browser import serious_violations


def test_a_newcomer_is_welcomed(page):
    page.goto("/admin/")

    expect(page.get_by_role("heading", name="Welcome to Longtale")).to_be_visible()
    assert serious_violations(page) == []
