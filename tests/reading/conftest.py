import os
import shutil
from textwrap import dedent

import pytest

from tests.support.browser import DESKTOP, PHONE
from tests.support.chat_page import ChatPage, start_chat
from tests.support.server import Site

FORGET_EARLIER_TESTS = """
from chatapp.presets.models import Script
for earlier in user.chats.exclude(pk=chat.pk):
    actions.delete_chat(earlier)
user.connections.exclude(base_url=url).delete()
Script.objects.filter(owner=user).delete()
"""


@pytest.fixture(scope="package")
def shared_site(prepared_data, tmp_path_factory):
    site = Site(shutil.copytree(prepared_data, tmp_path_factory.mktemp("reading") / "data"))
    yield site
    site.close()


@pytest.fixture
def site(request):
    """These tests share one embedded server, since starting it takes longer than most of them do."""
    if os.environ.get("REDIS_URL") and not request.node.get_closest_marker("embedded"):
        yield request.getfixturevalue("production_site")
        return
    site = request.getfixturevalue("shared_site")
    yield site if site.process and site.process.poll() is None else site.start()
    print(site.log)


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def device(request):
    return request.param


@pytest.fixture
def new_chat(site, provider):
    """The path of Alice's only chat. It takes what `start_chat` does."""
    return lambda then="", **chat: start_chat(site, provider, then=FORGET_EARLIER_TESTS + dedent(then), **chat)


@pytest.fixture
def open_chat(new_chat, open_page):
    return lambda device=DESKTOP, **chat: ChatPage(open_page("alice", **device)).open(new_chat(**chat))
