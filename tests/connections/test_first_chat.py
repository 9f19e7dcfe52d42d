"""A newcomer's first minutes, in a browser, with nothing scripted."""

import base64
import io
import json
import re

import psutil
import pytest
from huggingface_hub import hf_hub_download
from PIL import Image, PngImagePlugin
from playwright.sync_api import expect

from providers.builtin.names import STARTER
from tests.connections.test_builtin import CARD
from tests.support.chat_page import ChatPage
from tests.support.needs import require

LONG_MS = 600_000


def png_card():
    data = {"name": "Ysolde", "description": CARD, "first_mes": "Well met, traveller. Where are you bound?"}
    chunks, file = PngImagePlugin.PngInfo(), io.BytesIO()
    chunks.add_text("chara", base64.b64encode(json.dumps({"spec": "chara_card_v2", "data": data}).encode()).decode())
    Image.new("RGB", (200, 300), "teal").save(file, "PNG", pnginfo=chunks)
    return {"name": "ysolde.png", "mimeType": "image/png", "buffer": file.getvalue()}


def starter_can_be_had():
    try:
        return bool(hf_hub_download(STARTER, "model.safetensors"))
    except Exception:
        return False


@pytest.mark.embedded
@pytest.mark.timeout(1800)
def test_from_the_first_run_page_to_a_cached_second_turn_on_the_built_in_model(site, page):
    require(starter_can_be_had(), f"{STARTER} could not be downloaded.")
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(json.loads(frame))))

    page.goto("/")
    page.get_by_label("Name").fill("wren")
    page.get_by_label("Password", exact=True).fill("a long road north")
    page.get_by_label("Password again").fill("a long road north")
    page.get_by_role("button", name="Create account").click()

    expect(page.get_by_text("is for trying things out")).to_be_visible()
    page.get_by_role("button", name="Download the starter").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_text("8,192 tokens")).to_be_visible(timeout=LONG_MS)
    page.get_by_role("link", name="Choose a character").click()

    page.wait_for_url("**/characters/")
    page.locator("input[type=file]").set_input_files(png_card())
    expect(page.get_by_role("heading", name="Ysolde", level=1)).to_be_visible()
    page.get_by_role("button", name="Start a chat").click()

    chat = ChatPage(page).connected()
    for line in ("Good evening. How far is the next well?", "Thank you. May I join your caravan?"):
        chat.send(line)
        expect(chat.last).to_have_attribute("data-status", re.compile("done|cut_off"), timeout=LONG_MS)
        expect(chat.last.locator(".prose")).to_contain_text(re.compile(r"\w"))
    assert any(frame["type"] == "text" for frame in frames)
    expect(chat.last.locator(".reply-usage")).to_contain_text("% cached")
    assert float(re.search(r"([\d.]+)% cached", chat.last.locator(".reply-usage").inner_text())[1]) > 80

    (model,) = psutil.Process(site.process.pid).children()
    assert site.stop() == 0
    assert not model.is_running()
