import http.client

import pytest
import requests
from django.http import HttpResponse
from django.test import Client

from chatapp.site import errors, limits
from chatapp.site.gate import is_our_host
from chatapp.site.headers import CSP, allow_remote_images


def test_pages_run_only_our_scripts_and_load_nothing_remote(bob_client):
    for path in ("/settings/", "/no-such-page/"):
        policy = bob_client.get(path)[CSP]
        assert "default-src 'self'" in policy and "script-src" not in policy and "http" not in policy


def test_the_admin_may_evaluate_but_not_run_inline_scripts(bob_client):
    assert "script-src 'self' 'unsafe-eval';" in bob_client.get("/admin/lorebook/book/")[CSP]


def test_allowing_remote_images_allows_nothing_else(bob_client):
    strict, relaxed = bob_client.get("/settings/")[CSP], allow_remote_images(HttpResponse())[CSP]

    assert [rule.split()[0] for rule in set(relaxed.split("; ")) - set(strict.split("; "))] == ["img-src"]


def test_pages_are_compressed_and_kept_out_of_shared_caches(bob_client):
    response = bob_client.get("/settings/", headers={"Accept-Encoding": "gzip"})

    assert response["Content-Encoding"] == "gzip"
    assert "private" in response["Cache-Control"]


@pytest.mark.parametrize(
    ("host", "ours"),
    [
        ("localhost:8000", True),
        ("192.168.1.20:8000", True),
        ("[::1]:8000", True),
        ("rebound.invalid", False),
        ("127.0.0.1.rebound.invalid", False),
        ("localhost@rebound.invalid", False),
        ("", False),
    ],
)
def test_the_site_answers_to_addresses_and_to_its_own_names(host, ours):
    assert is_our_host(host) == ours


def test_too_many_requests_are_refused_for_that_account_alone(alice, bob, monkeypatch):
    monkeypatch.setattr(limits, "REQUESTS_PER_MINUTE", 3)
    client = Client()
    client.force_login(bob)

    assert [client.get("/healthz").status_code for _ in range(4)] == [200, 200, 200, 200]
    assert [client.get("/account/").status_code for _ in range(4)] == [200, 200, 200, 429]
    client.force_login(alice)
    assert client.get("/account/").status_code == 200


def test_a_stranger_cannot_try_many_names_quickly(client, db, monkeypatch):
    monkeypatch.setattr(limits, "STRANGER_POSTS_PER_MINUTE", 2)
    answers = [client.post("/sign-in/", {"username": name, "password": "guess"}) for name in "abc"]

    assert [answer.status_code for answer in answers] == [200, 200, 429]


def test_an_oversized_form_is_told_the_limit(bob_client, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    response = bob_client.post("/account/", {"password": "x" * 200})

    assert response.status_code == 413 and "20 MB" in response.text


def test_errors_are_pages_for_people_and_sentences_for_htmx(bob):
    client = Client(enforce_csrf_checks=True)
    client.force_login(bob)

    assert "There is no such page" in client.get("/no-such-page/").text
    assert "out of date" in client.post("/account/").text
    assert client.get("/no-such-page/", headers={"HX-Request": "true"})["Content-Type"].startswith("text/plain")


def test_the_error_page_needs_no_database(rf):
    assert "Something went wrong" in errors.server_error(rf.get("/")).text


def announce_upload(site, size, headers):
    """Sends only the headers, so an answer shows that the server did not wait for the body."""
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=60)
    connection.request("POST", "/account/", headers=headers | {"Content-Length": str(size)})
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_the_real_server_checks_host_and_size_before_reading_a_body(site):
    status, words = announce_upload(site, limits.UPLOAD_BYTES + 1, site.headers())
    assert status == 413 and "1024 MB" in words

    status, words = announce_upload(site, limits.STRANGER_BYTES + 1, {})
    assert status == 413 and "not signed in" in words

    status, words = announce_upload(site, 10, {"Host": "rebound.invalid"})
    assert status == 400 and "LONGTALE_HOSTS" in words

    in_chunks = requests.post(f"{site.url}/sign-in/", data=(bytes(1024) for _ in range(100)))
    assert in_chunks.status_code == 413

    within = requests.post(f"{site.url}/account/", files={"file": bytes(5 * limits.MB)}, headers=site.headers())
    assert within.status_code == 200
    assert "Traceback" not in site.log
