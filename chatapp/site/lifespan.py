"""Runs `startup()` and `shutdown()` from each package's optional `lifespan.py`."""

import gc
import logging
import sys
import traceback
from contextlib import AsyncExitStack
from importlib import import_module
from types import ModuleType
from typing import Any

from channels.db import database_sync_to_async
from django.apps import apps
from django.core.signals import request_finished
from django.db import connection, connections
from django.utils.module_loading import module_has_submodule

logger = logging.getLogger(__name__)


async def startup() -> None:
    request_finished.connect(_close_connections)
    if connection.vendor == "sqlite":
        # While one connection stays open, closing the others does not fold the write-ahead log back each time.
        await database_sync_to_async(lambda: connection.introspection.table_names())()


async def shutdown() -> None:
    request_finished.disconnect(_close_connections)
    await database_sync_to_async(connections.close_all)()


def _close_connections(**signal: Any) -> None:
    """Each request has a thread of its own, which ends with it."""
    connections.close_all()


def _modules() -> list[ModuleType]:
    return [
        import_module(f"{app.name}.lifespan")
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, "lifespan")
    ]


def _tune_interpreter() -> None:
    # A full collection would walk every loaded module, and stall a turn for tens of milliseconds.
    gc.freeze()
    gc.set_threshold(20_000)
    # A turn lets go of the interpreter at each query, and beside a busy thread would wait 5 ms to get it back.
    sys.setswitchinterval(0.0005)


async def _shut_down(module: ModuleType) -> None:
    try:
        await module.shutdown()
    except Exception:
        logger.exception("%s failed to shut down", module.__name__)


async def serve_lifespan(scope: Any, receive: Any, send: Any) -> None:
    """Packages start in the order in which they are installed, and stop in reverse."""
    await receive()
    async with AsyncExitStack() as started:
        try:
            for module in _modules():
                if hasattr(module, "startup"):
                    await module.startup()
                if hasattr(module, "shutdown"):
                    started.push_async_callback(_shut_down, module)
        except Exception:
            await started.aclose()
            await send({"type": "lifespan.startup.failed", "message": traceback.format_exc()})
            return
        _tune_interpreter()
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})
