"""The Compose file, checked as a file and then run: its very commands, as processes, with no Docker engine."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
import requests
import yaml

from tests.support.needs import require
from tests.support.server import REPOSITORY
from tests.support.services import Postgres, Redis, free_port
from tests.support.waiting import wait_for

SERVICES = yaml.safe_load((REPOSITORY / "docker-compose.yml").read_text())["services"]
LONG_RUNNING = ["web", "worker", "beat", "postgres", "redis"]


def test_compose_accepts_the_file():
    commands = [command for command in (["docker", "compose"], ["docker-compose"]) if shutil.which(command[0])]
    usable = [command for command in commands if subprocess.run([*command, "version"], capture_output=True).stdout]
    require(usable, "Docker Compose is not installed.")

    done = subprocess.run([*usable[0], "config"], cwd=REPOSITORY, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert set(yaml.safe_load(done.stdout)["services"]) == set(SERVICES)


def test_only_the_web_port_is_published_and_everything_is_watched():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["web"]
    assert all("healthcheck" in SERVICES[name] and "restart" in SERVICES[name] for name in LONG_RUNNING)
    assert re.findall(r"^USER (\w+)", (REPOSITORY / "Dockerfile").read_text(), re.MULTILINE) == ["longtale"]


class Stack:
    """Stands in for the engine: volumes become folders, and hosts and ports become loopback ones."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.swaps = {"/data": f"{folder}/data", "/secrets": f"{folder}/secrets", "0.0.0.0": "127.0.0.1"}
        self.swaps |= {"8000": str(self.port), "@postgres": "@127.0.0.1", "//redis": "//127.0.0.1"}
        (folder / "secrets").mkdir()

    def local(self, text):
        text = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", text)
        return re.sub("|".join(f"{re.escape(old)}\\b" for old in self.swaps), lambda m: self.swaps[m[0]], text)

    def environment(self, name):
        declared = {key: self.local(value) for key, value in SERVICES[name].get("environment", {}).items()}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return declared | {"PATH": path, "LONGTALE_DATA_DIR": self.local("/data"), "LONGTALE_EMBEDDING_MODEL": "none"}

    def command(self, name):
        return [self.local(word) for word in SERVICES[name]["command"]]

    def launch(self, name):
        with (self.folder / f"{name}.log").open("w") as log:
            return subprocess.Popen(self.command(name), env=self.environment(name), stdout=log, stderr=log)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def is_healthy(self, name):
        kind, *words = map(self.local, SERVICES[name]["healthcheck"]["test"])
        command = ["sh", "-c", *words] if kind == "CMD-SHELL" else words
        return subprocess.run(command, env=self.environment(name), capture_output=True).returncode == 0


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


def test_its_commands_bring_up_a_working_site(tmp_path, cleanup):
    stack = Stack(tmp_path)
    assert stack.launch("password").wait() == 0, stack.log("password")
    password_file = Path(stack.environment("postgres")["POSTGRES_PASSWORD_FILE"])
    password = password_file.read_text()
    assert stack.launch("password").wait() == 0
    assert password_file.read_text() == password and len(password) > 40

    postgres, redis = cleanup.enter_context(Postgres(password)), Redis()
    stack.swaps |= {"5432": str(postgres.port), "6379": str(redis.port)}
    redis.command = lambda: [*stack.command("redis"), "--bind", "127.0.0.1"]
    cleanup.enter_context(redis)
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {stack.environment('postgres')['POSTGRES_DB']}")
    assert stack.launch("prepare").wait() == 0, stack.log("prepare")

    assert not any(stack.is_healthy(name) for name in ("web", "worker", "beat"))
    processes = {name: stack.launch(name) for name in ("web", "worker", "beat")}
    for process in processes.values():
        cleanup.callback(process.kill)
    for name in LONG_RUNNING:
        wait_for(lambda name=name: stack.is_healthy(name), f"{name} to be healthy")

    browser, url = requests.Session(), f"http://127.0.0.1:{stack.port}"
    browser.get(f"{url}/welcome/")
    browser.headers["X-CSRFToken"] = browser.cookies["csrftoken"]
    browser.post(f"{url}/welcome/", {"username": "ada", "password1": "a long tale", "password2": "a long tale"})
    assert "Signed in as ada" in browser.get(f"{url}/account/").text

    for name, process in processes.items():
        process.terminate()
        assert process.wait(60) == 0, stack.log(name)
        assert "Setting up" not in stack.log(name) and "Traceback" not in stack.log(name)
