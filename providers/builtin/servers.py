"""Starts the built-in model when it is needed, again if it has died, and stops it when another takes its place."""

import asyncio
import secrets
import threading
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from django.utils.translation import gettext as _

from providers.builtin.children import Child
from providers.types import Problem, ProviderError

LOADING_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Server:
    child: Child
    url: str
    key: str = field(repr=False)


Model = tuple[Path, int]  # A file, at a context size.

_servers: dict[Model, Server] = {}
_users: Counter[Model] = Counter()
_counting, _starting = threading.Lock(), threading.Lock()


@asynccontextmanager
async def serving(file: Path, context: int, log: Path) -> AsyncIterator[Server]:
    model = (file, context)
    with _counting:
        _users[model] += 1
    try:
        yield _running(model) or await asyncio.to_thread(_start, model, log)
    finally:
        with _counting:
            _users[model] -= 1


def stop_idle() -> None:
    with _counting:
        idle = [_servers.pop(model) for model in list(_servers) if not _users[model]]
    for server in idle:
        server.child.stop()


def _running(model: Model) -> Server | None:
    server = _servers.get(model)
    return server if server and server.child.alive else None


def _start(model: Model, log: Path) -> Server:
    with _starting:
        if server := _running(model):
            return server
        if dead := _servers.pop(model, None):
            dead.child.stop()
        stop_idle()  # Few machines have the memory for two.
        key = secrets.token_urlsafe(24)
        child = Child("providers.builtin.serve", {"file": str(model[0]), "context": model[1], "key": key}, log)
        watchdog = threading.Timer(LOADING_SECONDS, child.stop)
        watchdog.daemon = True
        watchdog.start()
        answer = next(child.answers(), None)
        watchdog.cancel()
        if answer is None:
            child.stop()
            words = _(
                "The built-in model did not start. Its file may be damaged, or too large for this machine’s memory. "
                "The reason is in “%(log)s”, in the data folder’s models."
            )
            raise ProviderError(Problem.UNREACHABLE, words % {"log": log.name})
        _servers[model] = server = Server(child, f"{answer['address']}/v1", key)
        return server
