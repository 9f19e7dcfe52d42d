"""The real server, as a process on a data folder of its own."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import pytest

from tests.support.services import Postgres, Redis, new_database
from tests.support.waiting import PATIENCE, wait_for

REPOSITORY = Path(__file__).resolve().parents[2]
LONGTALE = [sys.executable, str(REPOSITORY / "manage.py")]

SCRIPT = """\
import json, sys, django
django.setup()
from django.conf import settings
from chatapp.accounts.models import User
globals().update(json.loads(sys.argv[1]))
result = None
{code}
print("\\n" + json.dumps(result, default=str))
"""
SIGN_IN = """
from django.test import Client
from chatapp.accounts.actions import open_account
user = User.objects.filter(username=name).first()
if user is None:
    user = User(username=name, is_superuser=name == "alice")
    user.set_password(f"{name}-password")
    open_account(user)
client = Client()
client.force_login(user)
result = [settings.SESSION_COOKIE_NAME, client.session.session_key]
"""


class Site:
    """An embedded site, unless `environment` names a database or Redis. A value of None unsets a variable."""

    def __init__(self, data_dir, **environment):
        self.data_dir = Path(data_dir)
        inherited = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        self.environment = inherited | {
            "DJANGO_SETTINGS_MODULE": "chatapp.site.settings",
            "LONGTALE_DATA_DIR": str(data_dir),
            "LONGTALE_EMBEDDING_MODEL": "none",
            "PYTHONPATH": str(REPOSITORY),
            "PYTHONUTF8": "1",
            **environment,
        }
        self.python, self.longtale = sys.executable, LONGTALE
        self.port = 0
        self.process = None
        self._log_path = self.data_dir.with_name(f"{self.data_dir.name}-{id(self)}.log")
        self._cookies = {}

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        """What the server has printed since it last started."""
        return self._log_path.read_text(encoding="utf-8", errors="replace") if self._log_path.exists() else ""

    def _variables(self):
        return {name: value for name, value in self.environment.items() if value is not None}

    def launch(self, *arguments):
        """Starts any long-running command, without waiting for it."""
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.longtale, *arguments], env=self._variables(), stdout=log, stderr=log, start_new_session=True
            )
        return self

    def start(self, *arguments):
        """Starts the server and waits until it is ready. After a stop or a kill it takes the same port."""
        self.launch("--no-browser", "--port", str(self.port), *arguments)
        wait_for(lambda: "Ctrl-C" in self.log or self.process.poll() is not None, "the server to start")
        assert self.process.poll() is None, self.log
        self.port = self.port or int(re.search(r"running at \S+:(\d+)/", self.log)[1])
        return self

    def stop(self):
        """Ctrl-C. Returns the exit code."""
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(PATIENCE)

    def kill(self):
        """kill -9, of the server alone."""
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        return self.start()

    def close(self):
        """Ends the server and whatever it started."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError, AttributeError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.kill()

    def command(self, *arguments, **options):
        """Runs `longtale ARGUMENTS` on this site's data."""
        return self._complete([*self.longtale, *map(str, arguments)], **options)

    def run(self, code, **values):
        """Runs Python on this site's data, with `User`, `settings` and the values in scope. Returns its `result`."""
        done = self._complete([self.python, "-c", SCRIPT.format(code=textwrap.dedent(code)), json.dumps(values)])
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    def _complete(self, command, **options):
        return subprocess.run(
            command, env=self._variables(), capture_output=True, encoding="utf-8", timeout=240, **options
        )

    def cookie(self, name="alice"):
        """The (name, value) of a sign-in. The account is opened if need be; alice is the administrator."""
        if name not in self._cookies:
            self._cookies[name] = tuple(self.run(SIGN_IN, name=name))
        return self._cookies[name]

    def headers(self, name="alice"):
        """Headers that make a request or a socket this user's."""
        token = "t" * 32
        cookies = f"{'='.join(self.cookie(name))}; csrftoken={token}"
        return {"Cookie": cookies, "X-CSRFToken": token, "Origin": self.url}


@pytest.fixture(scope="session")
def prepared_data(tmp_path_factory):
    """A migrated data folder with no account, to be copied."""
    site = Site(tmp_path_factory.mktemp("prepared") / "data")
    done = site.command("prepare")
    assert done.returncode == 0, done.stderr
    return site.data_dir


@pytest.fixture
def make_site(prepared_data, tmp_path):
    """Makes sites that are not yet started: `make_site(**environment)`, or on a given `data_dir`."""
    sites = []

    def make(data_dir=None, **environment):
        data_dir = data_dir or shutil.copytree(prepared_data, tmp_path / f"site{len(sites)}")
        sites.append(Site(data_dir, **environment))
        return sites[-1]

    yield make
    for site in sites:
        site.close()
        print(site.log)  # pytest shows this only for a test that failed.


@pytest.fixture(scope="session")
def services():
    """The URLs of a PostgreSQL and a Redis: those that the suite runs on, or else a pair of its own."""
    with ExitStack() as stack:
        yield {
            name: os.environ.get(name) or stack.enter_context(service()).url
            for name, service in (("DATABASE_URL", Postgres), ("REDIS_URL", Redis))
        }


@pytest.fixture(scope="session")
def prepared_database(prepared_data):
    """Gives the name of a migrated database with no account on a PostgreSQL server, to be copied."""

    @cache
    def prepare(server_url):
        url = new_database(server_url)
        done = Site(prepared_data, DATABASE_URL=url).command("prepare")
        assert done.returncode == 0, done.stderr
        return url.rpartition("/")[2]

    return prepare


@pytest.fixture
def make_production_site(make_site, prepared_database):
    """Starts a web process on the given services, with `.worker` and `.beat`. `.another()` is a second one."""

    def make(services):
        server_url = services["DATABASE_URL"]
        environment = services | {"DATABASE_URL": new_database(server_url, prepared_database(server_url))}
        site = make_site(**environment)
        # Secrets of its own, since they are what keeps sites apart in one Redis.
        (site.data_dir / "secrets.json").unlink()
        site.another = lambda: make_site(site.data_dir, **environment)
        site.worker, site.beat = site.another().launch("worker"), site.another().launch("beat")
        return site.start()

    return make


@pytest.fixture
def production_site(make_production_site, services):
    return make_production_site(services)


@pytest.fixture
def site(request, make_site):
    """A running site with no account yet, in the set-up that the suite runs on unless the test is marked `embedded`."""
    if os.environ.get("REDIS_URL") and not request.node.get_closest_marker("embedded"):
        return request.getfixturevalue("production_site")
    return make_site().start()


def pytest_configure(config):
    config.addinivalue_line("markers", "embedded: the `site` is the embedded one, whatever the suite runs on")
