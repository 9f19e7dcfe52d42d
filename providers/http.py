"""The one way out to a provider."""

import asyncio
import contextvars
import errno
import ipaddress
import socket
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import orjson
from django.utils.translation import gettext as _

from providers import errors
from providers.endpoint import Endpoint
from providers.types import Problem, ProviderError

CONNECT_SECONDS = 10
LOOKUP_SECONDS = 20
KEEP_ALIVE_SECONDS = 120
LONGEST_ERROR = 64 << 10
LONGEST_ANSWER = 16 << 20
_NAT64 = ipaddress.ip_network("64:ff9b::/96")

# Guarded calls have their own pool, or they could ride on a connection that an administrator's call left open.
_sessions: dict[tuple[asyncio.AbstractEventLoop, bool], tuple[aiohttp.ClientSession, asyncio.Task[None]]] = {}


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if inner is None and ip.is_site_local:
            return False
        ip = inner or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def _public_socket(info: aiohttp.AddrInfoType) -> socket.socket:
    """Check the address as its socket opens, so a name that resolves differently the second time gains nothing."""
    family, kind, protocol, _name, address = info
    if not is_public(str(address[0])):
        raise PermissionError(errno.EACCES, "not a public address")
    return socket.socket(family, kind, protocol)


def _session(public_only: bool) -> aiohttp.ClientSession:
    key = (asyncio.get_running_loop(), public_only)
    if key not in _sessions:
        connector = aiohttp.TCPConnector(
            limit=0,
            keepalive_timeout=KEEP_ALIVE_SECONDS,
            resolver=aiohttp.ThreadedResolver(),
            socket_factory=_public_socket if public_only else None,
        )
        session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), headers={"User-Agent": "Longtale"}
        )

        async def close_with_the_loop() -> None:
            try:
                await asyncio.Event().wait()
            finally:
                del _sessions[key]
                await session.close()

        _sessions[key] = session, asyncio.create_task(close_with_the_loop(), context=contextvars.Context())
    return _sessions[key][0]


@lru_cache(maxsize=64)
def _proxy(url: str) -> str | None:
    address = urlsplit(url)
    if address.scheme != "https" or urllib.request.proxy_bypass(address.netloc):
        return None
    return urllib.request.getproxies().get("https")


async def _read(response: aiohttp.ClientResponse, limit: int) -> bytes:
    try:
        return await response.content.readexactly(limit)
    except asyncio.IncompleteReadError as whole:
        return whole.partial


async def let_end(response: aiohttp.ClientResponse) -> None:
    """Give a finished stream a moment to close properly, since only then can its connection be used again."""
    with suppress(aiohttp.ClientError, OSError):
        async with asyncio.timeout(0.2):
            await response.content.readany()


@asynccontextmanager
async def open_response(
    endpoint: Endpoint, url: str, headers: Mapping[str, str], body: Any = None, *, total: float | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """POST the body, or GET if there is none. Whatever fails, in the block too, comes out as a ProviderError."""
    silence = endpoint.silence or endpoint.profile.silence
    try:
        async with _session(endpoint.public_only).request(
            "GET" if body is None else "POST",
            url,
            data=None if body is None else orjson.dumps(body),
            headers={"Content-Type": "application/json", **headers},
            timeout=aiohttp.ClientTimeout(total=total, connect=CONNECT_SECONDS, sock_read=silence),
            # A redirect would carry the key and the chat to an address that nobody chose.
            allow_redirects=False,
            # Behind a proxy, the address that is really dialled cannot be checked.
            proxy=None if endpoint.public_only else _proxy(url),
        ) as response:
            if response.status >= 300:
                content = await _read(response, LONGEST_ERROR)
                raise errors.from_response(endpoint, response.status, content, response.headers)
            yield response
    except (aiohttp.ClientError, OSError, UnicodeError) as error:
        # aiohttp's errors hold the request's headers, and so the key.
        raise _translate(endpoint, error) from None


def _translate(endpoint: Endpoint, error: Exception) -> ProviderError:
    match error:
        case aiohttp.ClientConnectorError(os_error=PermissionError()) if endpoint.public_only:
            words = _("%(name)s is at a private address. Ask an administrator to allow its host for members.")
        case aiohttp.ClientSSLError():
            words = _("Could not reach %(name)s securely. Check its certificate, or whether it speaks plain http.")
        case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError() | ValueError():
            return ProviderError(Problem.UNREACHABLE, errors.explain(endpoint, Problem.UNREACHABLE))
        case TimeoutError():
            return errors.silent(endpoint)
        case aiohttp.ClientResponseError():
            return errors.unreadable(endpoint)
        case aiohttp.ClientConnectionError():
            return errors.DisconnectedError(Problem.CUT_OFF, errors.explain(endpoint, Problem.CUT_OFF))
        case _:
            return errors.TemporaryError(Problem.CUT_OFF, errors.explain(endpoint, Problem.CUT_OFF))
    return ProviderError(Problem.UNREACHABLE, words % {"name": endpoint.name})


async def fetch_json(
    endpoint: Endpoint, url: str, headers: Mapping[str, str], body: Any = None, *, total: float = LOOKUP_SECONDS
) -> Any:
    async with open_response(endpoint, url, headers, body, total=total) as response:
        content = await _read(response, LONGEST_ANSWER)
    try:
        payload = orjson.loads(content)
    except orjson.JSONDecodeError:
        raise errors.unreadable(endpoint) from None
    if errors.holds_error(payload):
        raise errors.from_payload(endpoint, payload)
    return payload
