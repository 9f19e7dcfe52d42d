"""Running the web server, from the first message on the console to a clean exit."""

import ipaddress
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from django.conf import settings
from django.core.management import CommandError
from django.db import connection, connections
from django.urls import reverse
from filelock import FileLock, Timeout
from uvicorn.supervisors import Multiprocess

from chatapp.accounts import first_run
from chatapp.site import limits
from chatapp.site.preparing import prepare_site

# SillyTavern and vLLM also take 8000, and either may well be running.
USUAL_PORTS = range(8000, 8010)


class Server(uvicorn.Server):
    on_ready: Callable[[], None]

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self.on_ready()


def serve(host: str, port: int | None, *, workers: int, open_browser: bool, say: Callable[[str], None]) -> None:
    if workers < 1 or (workers > 1 and settings.EMBEDDED):
        raise CommandError("--workers is 1, unless REDIS_URL names a Redis through which they can talk.")
    with _only_copy(), _listen(host, port) as listener:
        _check_redis()
        prepare_site(say)
        bound, port = listener.getsockname()[:2]
        private = ipaddress.ip_address(bound).is_loopback
        settings.FIRST_RUN_NEEDS_TOKEN = not private or bool(settings.SITE_URL) or workers > 1
        settings.SITE_HOSTS += [host.lower()] if private else [host.lower(), *_machine_names()]

        address = landing = settings.SITE_URL or _address(bound, port)
        elsewhere = "" if connection.vendor == "sqlite" else " and in the database of DATABASE_URL"
        lines = [
            f"Longtale is running at {address}/",
            f"Its data is in {settings.DATA_DIR}{elsewhere}. Ctrl-C stops it.",
        ]
        # Reversing also loads every view, which the first visitor would otherwise wait for.
        first_page = reverse("accounts:first_run")
        if first_run.is_open() and settings.FIRST_RUN_NEEDS_TOKEN:
            landing = f"{address}{first_page}?token={first_run.token()}"
            lines.append(f"Create the administrator at {landing}")
        connections.close_all()

        def announce() -> None:
            say("\n".join(lines))
            if open_browser and _has_desktop():
                threading.Thread(target=webbrowser.open, args=[landing], daemon=True).start()

        if workers == 1:
            _run_here(listener, announce)
        else:
            # The workers are new interpreters, which read their settings afresh.
            os.environ["LONGTALE_HOSTS"] = ",".join(name for name in settings.SITE_HOSTS if ":" not in name)
            announce()
            Multiprocess(_configuration(workers), [listener]).run()
        say("Longtale has stopped.")
        _leave_stuck_threads()


def _run_here(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    server = Server(_configuration(1))
    server.on_ready = on_ready
    # Once it has stopped, uvicorn raises the signal again. Both should end as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run([listener])
    if not server.started:
        raise CommandError("Longtale could not start.")


def _configuration(workers: int) -> uvicorn.Config:
    return uvicorn.Config(
        "chatapp.site.asgi:application",
        workers=workers,
        timeout_worker_healthcheck=60,
        interface="asgi3",
        lifespan="on",
        log_config=None,
        server_header=False,
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
        ws_max_size=limits.SOCKET_FRAME_BYTES,
        # Frames are small, and a compressor for each idle socket is not.
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=5,
    )


@contextmanager
def _only_copy() -> Iterator[None]:
    """Without Redis, two servers on one data folder would not hear each other's replies."""
    if not settings.EMBEDDED:
        yield
        return
    try:
        held = FileLock(settings.DATA_DIR / "server.lock").acquire(blocking=False)
    except Timeout:
        raise CommandError(
            f"Longtale is already running on the data folder {settings.DATA_DIR}. "
            "Stop that copy, or give this one its own LONGTALE_DATA_DIR."
        ) from None
    with held:
        yield


def _check_redis() -> None:
    if settings.REDIS_URL:
        import redis

        try:
            with redis.Redis.from_url(settings.REDIS_URL, socket_connect_timeout=5) as client:
                client.ping()
        except (redis.RedisError, ValueError) as error:
            raise CommandError(f"Cannot reach the Redis named by REDIS_URL: {error}") from None


def _listen(host: str, chosen: int | None) -> socket.socket:
    for port in USUAL_PORTS if chosen is None else [chosen]:
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            problem = f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        else:
            # Accepted sockets inherit this. Without it a small frame can wait 40 ms for the one before.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise CommandError(problem)


def _address(bound: str, port: int) -> str:
    host = "localhost" if ipaddress.ip_address(bound).is_unspecified else f"[{bound}]" if ":" in bound else bound
    return f"http://{host}:{port}"


def _machine_names() -> list[str]:
    name = socket.gethostname().lower()
    return [name, f"{name}.local"]


def _has_desktop() -> bool:
    """Without one, Python would open a text browser over the server's own console."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _leave_stuck_threads() -> None:
    """Python waits at exit for a job that is still busy. Its row is in the database, so the next start resumes it."""
    deadline = threading.Timer(3, os._exit, [0])
    deadline.daemon = True
    deadline.start()
