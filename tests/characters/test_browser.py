import json
import re

import pytest
from playwright.sync_api import expect

from tests.characters.samples import as_json, as_png, card, picture
from tests.presets.test_presets import FILE
from tests.support.browser import DESKTOP, PHONE, serious_violations

LOOKS = {"desktop, light": DESKTOP, "phone, dark": {**PHONE, "color_scheme": "dark"}}
DROP = """bytes => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([new Uint8Array(bytes)], "download"));
  return transfer;
}"""


def as_file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).click()


def save(page):
    assert serious_violations(page) == []
    with page.expect_navigation():
        button(page, "Save").click()


@pytest.mark.parametrize("look", LOOKS)
def test_a_card_is_dropped_edited_found_and_exported(open_page, look):
    page = open_page("alice", **LOOKS[look])
    page.goto("/characters/")
    transfer = page.evaluate_handle(DROP, list(as_png(("chara", card()))))
    page.dispatch_event("main", "dragover", {"dataTransfer": transfer})
    expect(page.get_by_text("Drop cards here")).to_be_visible()
    with page.expect_navigation():
        page.dispatch_event(".drop-veil", "drop", {"dataTransfer": transfer})
    expect(page.locator("h1")).to_have_text("Odile")

    page.get_by_role("link", name="Review them").click()
    button(page, "Allow these scripts").click()
    expect(button(page, "Stop running these scripts")).to_be_visible()
    page.get_by_text("Your choices").click()
    assert serious_violations(page) == []

    follow(page, "Edit")
    button(page, "Add a greeting").click()
    page.keyboard.type("A third way in.")
    page.get_by_label("Picture", exact=True).set_input_files(as_file("new.jpg", picture("JPEG")))
    save(page)
    button(page, "More").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as JSON").click()
    exported = json.loads(download.value.path().read_bytes())
    assert exported["data"]["alternate_greetings"] == ["You again.", "A third way in."]

    page.goto("/characters/")
    names = page.locator(".gallery h2")
    for pressed in ("true", "false", "true"):
        button(page, "Favourite: 沈照").click()
        expect(button(page, "Favourite: 沈照")).to_have_attribute("aria-pressed", pressed)
    assert serious_violations(page) == []
    page.get_by_label("Search characters").fill("afternoons")
    expect(names).to_have_text(["Odile"])
    page.get_by_label("Search characters").fill("")
    expect(names).to_have_count(3)
    page.get_by_label("Favourites").check()
    expect(names).to_have_text(["沈照"])
    page.get_by_label("Favourites").uncheck()
    page.get_by_label("calm").check()
    expect(names).to_have_text(["Odile"])
    expect(page).to_have_url(re.compile("tag=calm"))
    page.reload()
    expect(names).to_have_text(["Odile"])


@pytest.mark.parametrize("look", LOOKS)
def test_a_preset_a_script_and_a_persona_are_set_up(open_page, look):
    page = open_page("alice", **LOOKS[look])
    page.goto("/presets/")
    with page.expect_navigation():
        page.get_by_label("Import").first.set_input_files(as_file("Tales.json", as_json(FILE)))
    page.get_by_text("Paid again on every turn").click()
    page.get_by_role("switch", name="Dice").click()
    expect(page.get_by_text("It changes, because of {{roll}}.")).to_be_visible()
    button(page, "Move Dice down").focus()
    for place in (1, 2):
        page.keyboard.press("Enter")
        expect(page.locator("#prompts .title").nth(place)).to_have_text("Dice")
    assert serious_violations(page) == []

    follow(page, "New script")
    page.get_by_label("Name", exact=True).fill("No sighs")
    page.get_by_label("Find").fill("/ sighs/g")
    page.get_by_label("Try it").fill("She sighs nods.")
    expect(page.locator("#trial")).to_have_text("She nods.")
    save(page)
    page.get_by_role("switch", name="No sighs").click()
    expect(page.get_by_role("switch", name="No sighs")).not_to_be_checked()

    page.goto("/personas/new/")
    page.get_by_label("Name").fill("Mara")
    page.get_by_label("Picture").set_input_files(as_file("me.png", picture()))
    save(page)
    page.wait_for_function("() => document.querySelector('img.avatar').naturalWidth === 30")


def test_several_cards_at_once_import_in_the_background(alice_page):
    alice_page.goto("/characters/")
    files = [as_file(f"{name}.json", as_json(card(name=name))) for name in ("Odile", "Bram")]
    alice_page.get_by_label("Import", exact=True).set_input_files(files)
    follow(alice_page, "Bram")
    expect(alice_page.locator("h1")).to_have_text("Bram")
