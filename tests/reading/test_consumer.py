import asyncio
from contextlib import asynccontextmanager
from itertools import count
from uuid import uuid4

import pytest
from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from channels.routing import URLRouter
from channels.testing import WebsocketCommunicator

from chatapp.chats.models import Message
from chatapp.reading.consumer import BAD_REQUEST, NO_SUCH_CHAT
from chatapp.reading.routing import socket_urlpatterns
from chatapp.replies import events, keeper
from chatapp.site.limits import MESSAGE_CHARACTERS
from chatapp.turns.warmup import warming
from tests.support.provider import Hold

PATIENCE = 60


class Tab(WebsocketCommunicator):
    def __init__(self, user, chat_id):
        super().__init__(URLRouter(socket_urlpatterns), f"/ws/chats/{chat_id}/")
        self.scope["user"] = user
        self.numbers, self.state = count(), None

    async def until(self, is_wanted):
        while True:
            frame = await self.receive_json_from(PATIENCE)
            self.state = frame.get("state", self.state)
            if is_wanted(frame):
                return frame

    async def ask(self, do, **fields):
        await self.send_json_to({"number": next(self.numbers), "command": {"do": do, **fields}})
        return await self.until(lambda frame: frame["type"] == "answer")


@asynccontextmanager
async def open_tab(story):
    tab = Tab(story.user, story.chat_id)
    await tab.connect(PATIENCE)
    await tab.ask("hello", first=0, last=None, versions={})
    yield tab
    await tab.disconnect(timeout=PATIENCE)
    await asyncio.gather(*warming.values(), *(live.task for live in keeper.in_flight))


@pytest.fixture
def other_story(make_story):
    return make_story()


async def test_sending_twice_or_from_two_tabs_starts_one_reply(story, provider):
    async with open_tab(story) as one, open_tab(story) as two:
        send = {"id": uuid4().hex, "text": "Knock.", "follows": one.state["leaf"]}
        answers = [await one.ask("send", **send), await one.ask("send", **send)]
        answers.append(await two.ask("send", **send | {"id": uuid4().hex}))
    assert ["refused" in answer for answer in answers] == [False, False, True]
    assert len(provider.requests) == 1


async def test_a_message_past_the_limit_is_refused_in_words(story, provider):
    async with open_tab(story) as tab:
        answer = await tab.ask("send", id=uuid4().hex, text="a" * (MESSAGE_CHARACTERS + 1), follows=tab.state["leaf"])
    assert "at most" in answer["refused"]
    assert provider.requests == []


async def test_a_socket_reaches_only_its_own_chats_messages(story, other_story, bob):
    elsewhere = await Message.objects.aget(chat=other_story.chat_id)
    async with open_tab(story) as tab:
        assert "refused" in await tab.ask("source", message=elsewhere.pk)
    stranger = Tab(bob, story.chat_id)
    await stranger.connect(PATIENCE)
    assert (await stranger.receive_output(PATIENCE))["code"] == NO_SUCH_CHAT
    await stranger.disconnect(timeout=PATIENCE)


@pytest.mark.parametrize("frame", ["{", "[]", '{"number": 1, "command": {"do": "select", "message": 1e30}}'])
async def test_a_frame_that_is_no_request_closes_the_socket(story, frame):
    async with open_tab(story) as tab:
        await tab.send_to(frame)
        assert (await tab.receive_output(PATIENCE))["code"] == BAD_REQUEST


async def test_a_tab_that_hears_no_event_at_all_still_sees_its_reply_end(story, provider, monkeypatch):
    async def lose(group, event):
        pass

    monkeypatch.setattr(get_channel_layer(), "group_send", lose)
    provider.script(hold := Hold(), "The door opens.")
    async with open_tab(story) as tab:
        await tab.ask("send", id=uuid4().hex, text="Knock.", follows=tab.state["leaf"])
        hold.release()
        frame = await tab.until(lambda frame: tab.state["live"] is None)
    assert "The door opens." in frame["html"][str(tab.state["leaf"])]


async def test_a_tab_that_missed_events_fills_the_gap_from_the_database(story):
    reply = await database_sync_to_async(story.begin)("Knock.")
    async with open_tab(story) as tab:
        await Message.objects.filter(pk=reply.pk).aupdate(text="The door ")
        event = {"type": "reply.text", "message": reply.pk, "thinking_offset": 0, "thinking": ""}
        await events.publish(story.chat_id, event | {"offset": 9, "text": "opens."})
        frame = await tab.until(lambda frame: "opens" in frame.get("tail", ""))
    assert frame["tail"] == "<p>The door opens.</p>\n"
