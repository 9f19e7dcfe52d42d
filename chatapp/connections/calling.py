"""Calls through a connection."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from channels.db import database_sync_to_async
from django.conf import settings
from django.utils.translation import gettext as _

from chatapp.connections.access import may_run_builtin
from chatapp.connections.actions import update_listing
from chatapp.connections.models import SMALLEST_CONTEXT, Connection
from chatapp.preferences.resolve import site_settings
from providers import catalog, streaming
from providers.builtin import servers
from providers.endpoint import Endpoint
from providers.prices import price_list_version
from providers.types import ChatRequest, Problem, ProviderError, StreamEvent


async def stream(connection: Connection, request: ChatRequest) -> AsyncGenerator[StreamEvent, None]:
    async with reach(connection) as endpoint, aclosing(streaming.stream(endpoint, request)) as events:
        async for event in events:
            yield event


async def refresh(connection: Connection) -> None:
    """Get ready for a chat. A server that is down is left for the reply to report."""
    if connection.listing.get("version") != price_list_version():
        await database_sync_to_async(update_listing)(connection)
    if connection.profile.kind == "hosted":
        return
    with suppress(ProviderError):
        async with reach(connection) as endpoint:
            model = await catalog.describe(endpoint)
        if model and model.context and SMALLEST_CONTEXT <= model.context != connection.reported_context:
            await database_sync_to_async(connection.note_context)(model.context)


@asynccontextmanager
async def reach(connection: Connection) -> AsyncIterator[Endpoint]:
    """The connection's endpoint. The built-in model runs for as long as the block does, and usually longer."""
    trusted = Connection.owner.is_cached(connection) and connection.owner.is_superuser
    endpoint = Endpoint(
        connection.profile,
        connection.base_url,
        connection.model,
        connection.key,
        hour_cache=connection.keeps_cache_an_hour,
        extra_body=connection.extra_body,
        silence=connection.silence_seconds,
        public_only=not (trusted or await database_sync_to_async(_may_be_private)(connection)),
    )
    if not connection.is_builtin:
        yield endpoint
        return
    if not may_run_builtin(connection.owner):
        words = _("The built-in model cannot run on this site. Choose another connection.")
        raise ProviderError(Problem.UNREACHABLE, words)
    if connection.awaits_download:
        words = _("The built-in model’s file is not here yet. The connection’s page shows how far it has come.")
        raise ProviderError(Problem.UNREACHABLE, words)
    context = connection.chosen_context or connection.profile.assumed_context
    async with servers.serving(connection.model_path, context, settings.MODELS_DIR / "server.log") as server:
        yield replace(endpoint, base_url=server.url, key=server.key)


def _may_be_private(connection: Connection) -> bool:
    """Who chose the address decides: an administrator's may be anywhere, a member's only on a listed host."""
    if connection.owner.is_superuser:
        return True
    address = urlsplit(connection.base_url)
    host = f"[{address.hostname}]" if ":" in (address.hostname or "") else address.hostname
    port = address.port or (443 if address.scheme == "https" else 80)
    listed = site_settings().member_hosts.lower().replace("，", ",").replace(",", " ").split()
    return host in listed or f"{host}:{port}" in listed
