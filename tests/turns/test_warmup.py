import asyncio

import pytest
from asgiref.sync import async_to_sync

from chatapp.turns import warmup
from chatapp.usage.models import Call, Purpose


@async_to_sync
async def open_chat(chat):
    await warmup.chat_opened(chat)
    await asyncio.gather(*warmup.warming.values())


@pytest.fixture
def long_card(make_story):
    return make_story(description="She knows every mile of the salt. " * 100)


def test_opening_a_chat_on_a_paid_connection_calls_nothing(long_card, provider):
    open_chat(long_card.chat)
    assert provider.requests == []


def test_opening_a_chat_on_a_free_connection_warms_the_model_once(long_card, provider, connection):
    connection.free = True
    connection.save()
    open_chat(long_card.chat)
    open_chat(long_card.chat)
    assert [request.body["max_tokens"] for request in provider.requests] == [1]
    assert Call.objects.get().purpose == Purpose.WARMING
    assert len(long_card.path) == 1
    long_card.say("Good day.")
    bill = provider.requests[-1].bill
    assert bill.prompt - bill.cached < 150 < bill.cached
