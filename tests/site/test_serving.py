import gzip
import re
import socket
import stat
from contextlib import ExitStack, suppress

import pytest
import requests

from tests.support.server import Site
from tests.support.services import free_port
from tests.support.waiting import wait_for


def test_one_command_makes_a_site_from_nothing_and_stops_cleanly(make_site, tmp_path):
    site = make_site(tmp_path / "not yet made").start()

    assert requests.get(f"{site.url}/healthz").status_code == 200
    assert requests.get(f"{site.url}/admin/").url == f"{site.url}/welcome/"
    assert stat.S_IMODE((site.data_dir / "secrets.json").stat().st_mode) == 0o600
    assert "token" not in site.log
    assert site.stop() == 0
    assert site.log.splitlines()[1:] == [
        f"Longtale is running at {site.url}/",
        f"Its data is in {site.data_dir}. Ctrl-C stops it.",
        "Longtale has stopped.",
    ]


@pytest.mark.embedded
def test_a_second_copy_on_the_same_data_says_so_and_exits(site):
    second = site.command("--port", "0", "--no-browser")

    assert second.returncode == 1
    assert f"already running on the data folder {site.data_dir}" in second.stderr


def test_a_taken_port_is_named(make_site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = make_site().command("--port", port)

    assert done.returncode == 1
    assert f"port {port}" in done.stderr and "Traceback" not in done.stderr


def test_with_no_port_given_it_steps_past_a_taken_one(make_site):
    with ExitStack() as held:
        with suppress(OSError):  # If something else has it, that serves as well.
            held.enter_context(socket.create_server(("127.0.0.1", 8000)))
        site = make_site().launch("--no-browser")

        assert wait_for(lambda: re.search(r"running at http://127.0.0.1:(\d+)", site.log))[1] != "8000"


def test_a_redis_that_is_not_there_is_named(make_site):
    done = make_site(REDIS_URL=f"redis://127.0.0.1:{free_port()}").command("--port", "0")

    assert done.returncode == 1
    assert "REDIS_URL" in done.stderr and "Traceback" not in done.stderr


def test_help_needs_no_data_folder(tmp_path):
    done = Site(tmp_path / "data").command("--help")

    assert "--no-browser" in done.stdout
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("variable", [{"LONGTALE_DATADIR": "x"}, {"LONGTALE_URL": "tales.example"}])
def test_a_bad_variable_stops_the_start_by_name(tmp_path, variable):
    done = Site(tmp_path / "data", **variable).command("--no-browser")

    assert done.returncode == 1
    assert next(iter(variable)) in done.stderr and "Traceback" not in done.stderr


def test_static_files_are_compressed_and_kept_for_good(site):
    address = re.search(r"/static/\w+/vendor/htmx.min.js", requests.get(f"{site.url}/welcome/").text)[0]
    response = requests.get(site.url + address, headers={"Accept-Encoding": "gzip"}, stream=True)

    assert "immutable" in response.headers["Cache-Control"]
    assert b"htmx" in gzip.decompress(response.raw.read())
