import zipfile

import pytest
from playwright.sync_api import expect

from tests.moving.files import backup, zipped
from tests.support.browser import DESKTOP, PHONE, serious_violations
from tests.support.chat_page import ChatPage

DROP = """bytes => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "backup.zip"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.mark.parametrize(("device", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"])
def test_a_backup_is_dropped_read_and_taken_out_again(open_page, device, scheme):
    page, content = open_page("bob", **device, color_scheme=scheme), zipped(backup())
    page.goto("/import/")
    assert serious_violations(page) == []
    page.evaluate(DROP, list(content))
    expect(page.locator("#skipped")).to_contain_text("The Landing")
    assert serious_violations(page) == []

    page.get_by_role("link", name="First crossing").click()
    chat = ChatPage(page).connected()
    expect(chat.message("At dusk, edited.")).to_be_visible()
    with page.expect_download() as download:
        chat.choose_for_chat("Export as Markdown")
    assert "At dusk, edited." in download.value.path().read_text(encoding="utf-8")

    page.goto("/import/")
    page.get_by_label("Choose files").set_input_files(
        {"name": "b.zip", "mimeType": "application/zip", "buffer": content}
    )
    expect(page.locator(".lede")).to_contain_text("already here")
    expect(page.locator(".lede")).not_to_contain_text("imported")

    page.goto("/import/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download everything").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.testzip() is None
        assert "chats/Tobin (2)/First crossing.jsonl" in archive.namelist()
