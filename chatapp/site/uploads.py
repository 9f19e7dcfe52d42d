"""The limit on a request's size. Django stores a whole body before any view sees it, so this comes first."""

from typing import Any

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.http import parse_cookie
from django.utils.translation import gettext as _

from chatapp.site import limits
from chatapp.site.gate import Application, header, refuse


def _is_signed_in(scope: Any) -> bool:
    return SESSION_KEY in SessionStore(parse_cookie(header(scope, b"cookie")).get(settings.SESSION_COOKIE_NAME))


class Body:
    def __init__(self, scope: Any, receive: Any, send: Any) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._received = 0
        self._signed_in = False

    async def admits(self, size: int) -> bool:
        """If not, the refusal has been sent."""
        if size > limits.UPLOAD_BYTES:
            words = _("That is larger than the limit of %(limit)d MB. `longtale import` takes larger backups.")
            await refuse(self._scope, self._send, 413, words % {"limit": limits.UPLOAD_BYTES // limits.MB})
            return False
        if size > limits.STRANGER_BYTES and not self._signed_in:
            self._signed_in = await database_sync_to_async(_is_signed_in)(self._scope)
            if not self._signed_in:
                words = _("You are not signed in. Sign in from another tab, then send this again.")
                await refuse(self._scope, self._send, 413, words)
                return False
        return True

    async def receive(self) -> Any:
        """Counts, since a body sent in chunks declares no length."""
        event = await self._receive()
        self._received += len(event.get("body", b""))
        return event if await self.admits(self._received) else {"type": "http.disconnect"}


def limit_bodies(application: Application) -> Application:
    async def limited(scope: Any, receive: Any, send: Any) -> None:
        body = Body(scope, receive, send)
        if await body.admits(int(header(scope, b"content-length") or 0)):
            await application(scope, body.receive, send)

    return limited
