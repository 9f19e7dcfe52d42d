import pytest

from tests.support.browser import DESKTOP, PHONE
from tests.support.chat_page import ChatPage, start_chat


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def device(request):
    return request.param


@pytest.fixture
def open_chat(site, provider, open_page):
    """Starts a chat, as `start_chat` does, and opens it on a device."""
    return lambda device=DESKTOP, **chat: ChatPage(open_page("alice", **device)).open(
        start_chat(site, provider, **chat)
    )
