"""The nginx block of the hosting page, in front of the real server."""

import re
import shutil
import socket
import ssl
import subprocess

import pytest
import requests
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from chatapp.accounts.sockets import SIGNED_OUT
from tests.support.needs import require
from tests.support.server import REPOSITORY
from tests.support.services import Service, free_port

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
CERTIFY = "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN=localhost"


class Nginx(Service):
    def configure(self, site):
        subprocess.run([*CERTIFY.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=self.folder, check=True)
        block = re.search(r"```nginx\n(.*?)```", (REPOSITORY / "docs/hosting.md").read_text("utf-8"), re.DOTALL)[1]
        block = block.replace("/etc/letsencrypt/live/tales.example.com/", "").replace("http://127.0.0.1:8000", site.url)
        block = block.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        scratch = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        main = "daemon off; master_process off; pid pid; error_log stderr; events {}"
        (self.folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {scratch} {block} }}")
        return self

    def command(self):
        return [NGINX, "-p", self.folder, "-c", "nginx.conf"]

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def test_first_run_and_sockets_work_behind_nginx_with_https(make_site):
    require(NGINX and shutil.which("openssl"), "nginx or openssl is not installed.")
    nginx = Nginx()
    url = f"https://127.0.0.1:{nginx.port}"
    site = make_site(LONGTALE_URL=url)
    site.port = free_port()
    link = re.search(r"administrator at (\S+)", site.start().log)[1]
    certificate = str(nginx.folder / "fullchain.pem")

    with nginx.configure(site):
        browser = requests.Session()
        browser.trust_env, browser.verify = False, certificate
        assert "Strict-Transport-Security" in browser.get(link).headers
        browser.headers.update({"Origin": url, "X-CSRFToken": browser.cookies["csrftoken"]})
        account = {"username": "ada", "password1": "a long tale", "password2": "a long tale"}
        assert browser.post(link, account).url == link
        assert "/connections/" in browser.post(link, account | {"token": link}).url
        assert all(cookie.secure for cookie in browser.cookies if cookie.name != "messages")

        trust = ssl.create_default_context(cafile=certificate)
        with (
            connect(url.replace("https", "wss") + "/ws/", origin=url, ssl=trust, proxy=None) as stranger,
            pytest.raises(ConnectionClosed, match=str(SIGNED_OUT)),
        ):
            stranger.recv()

    assert requests.get(f"{site.url}/sign-in/", allow_redirects=False).headers["Location"] == f"{url}/sign-in/"
    assert requests.get(f"{site.url}/healthz").status_code == 200
