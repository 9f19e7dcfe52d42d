"""PostgreSQL and Redis servers of the tests' own, on free loopback ports.

`python -m tests.support.services COMMAND…` runs a command with DATABASE_URL and REDIS_URL naming a fresh pair.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.needs import require
from tests.support.waiting import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None) or shutil.which(name)


def new_database(server_url, template="template1"):
    """The URL of a new database on the same server."""
    import psycopg

    name = f"site_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()


class Service:
    """A context manager that can also be stopped and started again, on the same port and data."""

    stop_signal = signal.SIGTERM
    user = None

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="longtale-service-"))
        self.process = None

    def start(self):
        self.process = subprocess.Popen(self.command(), cwd=self.folder, user=self.user, stdout=subprocess.DEVNULL)
        wait_for(lambda: self.process.poll() is not None or self.answers(), f"{type(self).__name__} to start")
        assert self.process.poll() is None, f"{type(self).__name__} did not start."
        return self

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def restart(self):
        self.stop()
        return self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Service):
    stop_signal = signal.SIGINT  # Does not wait for clients to leave.

    def __init__(self, password="test"):
        require(postgres_program("initdb"), "PostgreSQL's server is not installed.")
        super().__init__()
        self.url = f"postgres://longtale:{password}@127.0.0.1:{self.port}/postgres"
        (self.folder / "password").write_text(password)
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            self.user = "nobody"  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, self.user)
        options = "-D data -U longtale --pwfile password -A scram-sha-256 -E UTF8 --locale C.UTF-8 --no-sync"
        command = [postgres_program("initdb"), *options.split()]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def command(self):
        options = "-D data -h 127.0.0.1 -c unix_socket_directories= -c fsync=off -c log_min_messages=panic"
        return [postgres_program("postgres"), "-p", str(self.port), *options.split()]

    def answers(self):
        command = [postgres_program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        return subprocess.run(command).returncode == 0


class Redis(Service):
    def __init__(self):
        require(shutil.which("redis-server"), "Redis is not installed.")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]

    def answers(self):
        return subprocess.run(["redis-cli", "-p", str(self.port), "ping"], capture_output=True).returncode == 0


if __name__ == "__main__":
    with Postgres() as postgres, Redis() as redis:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}))
