"""Runs `startup()` and `shutdown()` from each package's optional `lifespan.py`."""

import logging
import traceback
from contextlib import AsyncExitStack
from importlib import import_module
from types import ModuleType
from typing import Any

from django.apps import apps
from django.utils.module_loading import module_has_submodule

logger = logging.getLogger(__name__)


def _modules() -> list[ModuleType]:
    return [
        import_module(f"{app.name}.lifespan")
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, "lifespan")
    ]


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
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})
