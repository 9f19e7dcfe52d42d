"""Calls through a connection."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from urllib.parse import urlsplit

from channels.db import database_sync_to_async

from chatapp.connections.actions import update_listing
from chatapp.connections.models import SMALLEST_CONTEXT, Connection
from chatapp.preferences.resolve import site_settings
from providers import catalog, streaming
from providers.endpoint import Endpoint
from providers.prices import price_list_version
from providers.types import ChatRequest, ProviderError, StreamEvent


async def stream(connection: Connection, request: ChatRequest) -> AsyncGenerator[StreamEvent, None]:
    async with aclosing(streaming.stream(await endpoint_of(connection), request)) as events:
        async for event in events:
            yield event


async def refresh(connection: Connection) -> None:
    """Get ready for a chat. A server that is down is left for the reply to report."""
    if connection.listing.get("version") != price_list_version():
        await database_sync_to_async(update_listing)(connection)
    if connection.profile.kind == "hosted":
        return
    with suppress(ProviderError):
        model = await catalog.describe(await endpoint_of(connection))
        if model and model.context and SMALLEST_CONTEXT <= model.context != connection.reported_context:
            await database_sync_to_async(connection.note_context)(model.context)


async def endpoint_of(connection: Connection) -> Endpoint:
    trusted = Connection.owner.is_cached(connection) and connection.owner.is_superuser
    return Endpoint(
        connection.profile,
        connection.base_url,
        connection.model,
        connection.key,
        hour_cache=connection.keeps_cache_an_hour,
        extra_body=connection.extra_body,
        silence=connection.silence_seconds,
        public_only=not (trusted or await database_sync_to_async(_may_be_private)(connection)),
    )


def _may_be_private(connection: Connection) -> bool:
    """Who chose the address decides: an administrator's may be anywhere, a member's only on a listed host."""
    if connection.owner.is_superuser:
        return True
    address = urlsplit(connection.base_url)
    host = f"[{address.hostname}]" if ":" in (address.hostname or "") else address.hostname
    port = address.port or (443 if address.scheme == "https" else 80)
    listed = site_settings().member_hosts.lower().replace("，", ",").replace(",", " ").split()
    return host in listed or f"{host}:{port}" in listed
