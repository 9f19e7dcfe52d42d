from decimal import Decimal

from asgiref.sync import async_to_sync

from chatapp.connections import calling
from providers.types import ChatRequest, Finished, Section, TextDelta

HELLO = ChatRequest((Section("user", "Hello."),))


@async_to_sync
async def call(connection, request=HELLO):
    return [event async for event in calling.stream(connection, request)]


def test_a_call_streams_its_reply_without_a_query(connection, provider, django_assert_num_queries):
    provider.script("Good ", "day.")
    with django_assert_num_queries(0):
        *text, report, finished = call(connection)
    assert (text, finished) == ([TextDelta("Good "), TextDelta("day.")], Finished("stop"))
    assert connection.price_of(report.usage) == Decimal(report.usage.prompt + 2 * report.usage.output) / 10**6
    assert provider.requests[0].headers["Authorization"] == "Bearer sk-of-alice"
