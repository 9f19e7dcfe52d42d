"""Sockets are for people who are signed in, and close when that ends."""

import asyncio
import logging
from dataclasses import dataclass
from typing import Any

from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async
from django.contrib.sessions.models import Session
from django.db import DatabaseError
from django.utils import timezone, translation
from django.utils.translation.trans_real import parse_accept_lang_header

from chatapp.accounts.models import User
from chatapp.preferences.resolve import settings_for
from chatapp.site import limits
from chatapp.site.gate import header
from chatapp.site.rates import RateLimit

logger = logging.getLogger(__name__)

SIGNED_OUT = 4401
TOO_FAST = 4429
CHECK_SECONDS = 2


@dataclass(eq=False)
class OpenSocket:
    user_id: int
    password_hash: str
    session_key: str
    _receive: Any
    _send: Any
    closed: bool = False

    async def receive(self) -> Any:
        while True:
            event = await self._receive()
            if event["type"] != "websocket.receive":
                return event
            if not _frames.allows(id(self)):
                await self.close(TOO_FAST, "Too many messages in a minute.")
            if not self.closed:
                return event

    async def send(self, event: Any) -> None:
        if not self.closed:
            self.closed = event["type"] == "websocket.close"
            try:
                await self._send(event)
            except OSError:
                # The browser has gone, and the consumer is about to hear of it.
                self.closed = True

    async def close(self, code: int, reason: str) -> None:
        await self.send({"type": "websocket.close", "code": code, "reason": reason})


_open: set[OpenSocket] = set()
_frames = RateLimit(limits.FRAMES_PER_MINUTE)


def signed_in_only(application: Any) -> Any:
    """Consumers behind this always have an active user, with that user's language and time zone in force."""

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        user = scope["user"]
        if not user.is_authenticated:
            # A page cannot see why a handshake failed, but it can read a close code.
            await receive()
            await send({"type": "websocket.accept"})
            await send({"type": "websocket.close", "code": SIGNED_OUT})
            return
        chosen = (await database_sync_to_async(settings_for)(user)).language
        socket = OpenSocket(user.pk, user.password, scope["session"].session_key, receive, send)
        _open.add(socket)
        try:
            with translation.override(_language(chosen, scope)), timezone.override(user.time_zone):
                await application(scope, socket.receive, socket.send)
        finally:
            _open.discard(socket)
            _frames.forget(id(socket))

    return AuthMiddlewareStack(guarded)


def _language(chosen: str, scope: Any) -> str:
    accepted = [code for code, _weight in parse_accept_lang_header(header(scope, b"accept-language"))]
    for code in (chosen, *accepted):
        try:
            return translation.get_supported_language_variant(code)
        except LookupError:
            continue
    return "en"


def _signed_out(sockets: list[OpenSocket]) -> list[OpenSocket]:
    users = User.objects.filter(pk__in={socket.user_id for socket in sockets}, is_active=True)
    hashes = dict(users.values_list("pk", "password"))
    sessions = Session.objects.filter(pk__in={socket.session_key for socket in sockets}, expire_date__gt=timezone.now())
    keys = set(sessions.values_list("pk", flat=True))
    return [s for s in sockets if hashes.get(s.user_id) != s.password_hash or s.session_key not in keys]


async def watch_sign_ins() -> None:
    """Asks the database, since a password may be changed by another process or from the command line."""
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        try:
            ended = await database_sync_to_async(_signed_out)(list(_open)) if _open else []
        except DatabaseError as error:
            logger.warning("Could not check the sign-ins of open sockets: %s", error)
            continue
        for socket in ended:
            # A stalled browser must not hold up the others.
            await asyncio.wait([asyncio.create_task(socket.close(SIGNED_OUT, "Signed out."))], timeout=0.1)
