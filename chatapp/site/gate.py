"""The first checks on every request and socket, made before its body is read."""

import ipaddress
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host

Application = Callable[[Any, Any, Any], Awaitable[None]]


def header(scope: Any, name: bytes) -> str:
    return next((value.decode("latin-1") for key, value in scope["headers"] if key == name), "")


def is_our_host(host: str) -> bool:
    """Any IP address passes: only a name can be pointed at this machine by someone else's page."""
    name, _port = split_domain_port(host)
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return bool(name) and validate_host(name, settings.SITE_HOSTS)
    return True


def is_our_origin(origin: str, host: str) -> bool:
    return bool(origin) and origin in (f"http://{host}", f"https://{host}", settings.SITE_URL)


async def refuse(scope: Any, send: Any, status: int, words: str) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
        return
    headers = [(b"content-type", b"text/plain; charset=utf-8"), (b"x-content-type-options", b"nosniff")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": words.encode()})


def check_host_and_origin(application: Application) -> Application:
    async def checked(scope: Any, receive: Any, send: Any) -> None:
        host = header(scope, b"host")
        if not is_our_host(host):
            words = "Longtale does not answer to this name. Its administrator can set LONGTALE_URL or LONGTALE_HOSTS."
            await refuse(scope, send, 400, words)
        elif scope["type"] == "websocket" and not is_our_origin(header(scope, b"origin"), host):
            await refuse(scope, send, 403, "")
        else:
            await application(scope, receive, send)

    return checked
