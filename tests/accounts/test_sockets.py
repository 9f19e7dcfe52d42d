import asyncio

import pytest
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.testing import WebsocketCommunicator
from django.conf import settings
from django.utils import timezone, translation

from chatapp.accounts import actions, sockets
from chatapp.site import limits
from chatapp.site.gate import check_host_and_origin

pytestmark = pytest.mark.django_db(transaction=True)
WAIT = 30


class Echo(AsyncWebsocketConsumer):
    async def receive(self, text_data):
        await self.send(f"{self.scope['user']} {translation.get_language()} {timezone.get_current_timezone_name()}")


def socket_of(client, host="localhost:8000", origin="http://localhost:8000", language="en"):
    cookie = client.cookies.get(settings.SESSION_COOKIE_NAME)
    headers = {"host": host, "origin": origin, "accept-language": language}
    headers["cookie"] = cookie and f"{cookie.key}={cookie.value}"
    pairs = [(name.encode(), value.encode()) for name, value in headers.items() if value]
    return WebsocketCommunicator(check_host_and_origin(sockets.signed_in_only(Echo.as_asgi())), "/", pairs)


async def opened(client, **options):
    socket = socket_of(client, **options)
    assert (await socket.connect(WAIT))[0]
    return socket


async def echo(socket):
    await socket.send_to("Hello")
    answer = await socket.receive_output(WAIT)
    return answer.get("text") or answer["code"]


@pytest.fixture
async def watcher(monkeypatch):
    monkeypatch.setattr(sockets, "CHECK_SECONDS", 0.02)
    task = asyncio.create_task(sockets.watch_sign_ins())
    yield
    task.cancel()


async def test_a_consumer_runs_in_its_users_language_and_time_zone(bob, bob_client):
    bob.time_zone = "Asia/Shanghai"
    await bob.asave()
    socket = await opened(bob_client, language="zh-CN,en;q=0.5")

    assert await echo(socket) == "bob zh-hans Asia/Shanghai"
    await socket.disconnect()


async def test_a_stranger_is_told_to_sign_in(client):
    assert (await (await opened(client)).receive_output(WAIT))["code"] == sockets.SIGNED_OUT


@pytest.mark.parametrize(
    "where",
    [
        {"origin": "https://elsewhere.invalid"},
        {"origin": "http://localhost:9000"},
        {"origin": "null"},
        {"origin": None},
        {"host": "rebound.invalid", "origin": "http://rebound.invalid"},
    ],
)
async def test_another_sites_page_cannot_open_a_socket(bob_client, where):
    assert not (await socket_of(bob_client, **where).connect(WAIT))[0]


def change_password(user, client):
    user.set_password("another tale")
    user.save()


ENDINGS = {
    "password": change_password,
    "deactivation": lambda user, client: actions.deactivate(user),
    "deletion": lambda user, client: user.delete(),
    "sign-out": lambda user, client: client.post("/sign-out/"),
}


@pytest.mark.parametrize("ending", ENDINGS)
async def test_the_end_of_a_sign_in_closes_its_sockets_and_no_others(alice_client, bob, bob_client, watcher, ending):
    hers, his = await opened(alice_client), await opened(bob_client)

    await database_sync_to_async(ENDINGS[ending])(bob, bob_client)

    assert (await his.receive_output(WAIT))["code"] == sockets.SIGNED_OUT
    assert await echo(hers) == "alice en UTC"
    await his.disconnect()
    await hers.disconnect()


async def test_a_flood_of_frames_closes_the_socket(bob_client):
    socket = await opened(bob_client)

    answers = 0
    while await echo(socket) != sockets.TOO_FAST:
        answers += 1
        assert answers <= 2 * limits.FRAMES_PER_MINUTE

    assert answers >= limits.FRAMES_PER_MINUTE
    await socket.disconnect()
