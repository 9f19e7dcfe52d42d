"""An installed copy, run from another folder, has everything that the checkout has."""

import os
import re
import shutil
import subprocess
from contextlib import closing

import pytest
import requests

from tests.support.needs import require
from tests.support.server import REPOSITORY, Site
from tests.support.tab import open_tab

FIRST_CHAT = """
import chatapp
from chatapp.chats.actions import start_chat
from chatapp.connections.actions import add_connection
user = User.objects.get()
add_connection(user, provider="custom", base_url=url, model="scripted")
characters = list(user.characters.all())
chat = start_chat(user, characters[0])
result = chatapp.__file__, len(characters), chat.get_absolute_url(), characters[0].thumbnail_url
"""


def uv(*arguments, **environment):
    require(shutil.which("uv"), "uv is not on the PATH.")
    done = subprocess.run(
        ["uv", *map(str, arguments)], env=os.environ | environment, capture_output=True, text=True, cwd=REPOSITORY
    )
    require(done.returncode == 0, f"Installing needs a package index: {done.stderr[-2000:]}")


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    require((REPOSITORY / ".git").exists(), "This is not a git checkout.")
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=REPOSITORY, text=True).strip()
    subprocess.run(["git", "clone", "--quiet", REPOSITORY, folder], check=True)
    return f"git+{folder.as_uri()}@{commit}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_a_chat(source, tmp_path, provider, monkeypatch):
    tools = tmp_path / "tools"
    uv("tool", "install", source(tmp_path / "source"), UV_TOOL_DIR=str(tools), UV_TOOL_BIN_DIR=str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path)
    with closing(Site(tmp_path / "data", PYTHONPATH=None)) as site:
        site.python, site.longtale = tools / "longtale/bin/python", [tmp_path / "bin/longtale"]
        site.start().cookie()
        module, starters, path, picture = site.run(FIRST_CHAT, url=provider.url)
        assert module.startswith(str(tools))
        assert starters == 2

        def get(address, **headers):
            response = requests.get(site.url + address, headers=site.headers() | headers)
            assert response.status_code == 200, address
            return response

        for page in (get(path), get("/admin/lorebook/book/")):
            files = re.findall(r'"(/static/[^"#]+)', page.text)
            assert files
            assert all(get(address).content for address in files)
        assert get(picture).headers["Content-Type"].startswith("image/")
        assert "角色" in get("/characters/", **{"Accept-Language": "zh-CN"}).text
        with open_tab(site, path) as tab:
            assert "Reply number 1." in tab.say("Hello.")
