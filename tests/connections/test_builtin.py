"""Real llama.cpp, through the built-in model."""

import json
import subprocess
import sys
import urllib.error
import urllib.request
from dataclasses import replace

import psutil
import pytest
from asgiref.sync import async_to_sync

from chatapp.connections import calling
from chatapp.connections.access import default_connection
from chatapp.connections.actions import add_connection
from chatapp.connections.models import Connection
from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from chatapp.usage.models import Trace
from providers.builtin import servers
from providers.types import Problem, ProviderError, Section
from tests.connections.test_calling import HELLO, call
from tests.connections.test_every_profile import TAIL
from tests.support.provider import Fail
from tests.support.server import wait_for

pytestmark = pytest.mark.django_db(transaction=True)

SHORT = replace(HELLO, sampling={"max_tokens": 4})
CARD = (
    "{{char}} has led caravans over the salt flats for twenty years. She speaks little and notices everything. "
    "She carries a brass lantern that was her mother's, and will not travel on the night of a new moon. "
    "The wells are three days apart, and the guild in the harbour town charges for every skin of water. "
) * 5


@pytest.fixture(autouse=True)
def models_folder(settings, tmp_path):
    settings.MODELS_DIR, settings.EMBEDDED = tmp_path, True
    yield tmp_path
    servers.stop_idle()


@pytest.fixture
def builtin(alice, small_model):
    return add_connection(alice, provider="builtin", base_url="", model=str(small_model), context=2048)


@async_to_sync
async def server_of(connection):
    context = connection.chosen_context
    async with servers.serving(connection.model_path, context, connection.model_path.with_suffix(".log")) as server:
        return server


@pytest.mark.parametrize("tail", ["", TAIL], ids=["plain", "tail"])
@pytest.mark.parametrize("provider_name", ["llamacpp", "custom-messages"])
def test_predicted_and_reported_cached_tokens_agree_within_a_block(
    make_story, connection, builtin, provider_name, tail
):
    server = server_of(builtin)
    connection.provider, connection.base_url = provider_name, server.url
    connection.extra_body = {"max_tokens": 24, "temperature": 0}
    connection.set_key(server.key)
    connection.save()
    story = make_story(description=CARD, post_history_instructions=tail)
    for line in ("Good evening.", "How far is the next well?", "Tell me about the lantern."):
        assert story.say(line).text
    story.swipe()
    story.branch(story.path[-2], "Tell me about the guild instead.")
    story.say("Then let us go.")

    _first, *later = Trace.objects.select_related("call").order_by("pk")
    assert len(later) == 5
    for trace in later:
        assert trace.call.cached > 0.75 * trace.call.prompt
        assert abs(trace.predicted - trace.call.cached) <= 128


def test_it_is_free_keeps_to_itself_and_starts_again_after_dying(builtin):
    assert builtin.free
    server = server_of(builtin)
    without_key = urllib.request.Request(f"{server.url}/chat/completions", json.dumps({"messages": []}).encode())
    for request in (without_key, server.url.removesuffix("v1")):
        with pytest.raises(urllib.error.HTTPError, match=r"401|404"):
            urllib.request.urlopen(request)
    assert server.key not in str(psutil.Process(server.child.process.pid).cmdline())

    server.child.process.kill()
    server.child.process.wait()
    assert call(builtin, SHORT)[-2].usage.output


def test_it_tells_its_context_and_refuses_a_longer_prompt(builtin):
    first = server_of(builtin)
    builtin.chosen_context = 512
    async_to_sync(calling.refresh)(builtin)
    assert (builtin.reported_context, first.child.alive) == (512, False)
    with pytest.raises(ProviderError) as caught:
        call(builtin, replace(SHORT, sections=(Section("user", CARD * 3),)))
    assert (caught.value.problem, caught.value.context) == (Problem.TOO_LONG, 512)


def test_it_dies_with_a_parent_that_is_killed(small_model, tmp_path):
    code = f"""
from pathlib import Path
from providers.builtin.children import Child
child = Child("providers.builtin.serve", {{"file": {str(small_model)!r}, "context": 512, "key": "k"}}, Path("log"))
next(child.answers())
print(child.process.pid, flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1, cwd=tmp_path) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    def gone():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(gone)


def test_a_damaged_file_is_reported(alice_client, tmp_path):
    (file := tmp_path / "cut off.gguf").write_bytes(b"GGUF\x03\0\0\0" + bytes(40))
    page = alice_client.post("/connections/new/builtin/", {"model": f'"{file}"', "test": "yes"}, follow=True)
    assert "did not start" in page.text


@pytest.mark.parametrize(("model", "words"), [(__file__, "no readable GGUF"), ("tale", "Hugging Face name")])
def test_what_is_no_model_is_refused(alice_client, model, words):
    assert words in alice_client.post("/connections/new/builtin/", {"model": model}).text
    assert not Connection.objects.exists()


def test_a_gguf_is_fetched_by_name_and_a_wrong_name_is_explained(alice, alice_client, provider, monkeypatch):
    content = b"GGUF" + bytes(1000)
    monkeypatch.setenv("HF_ENDPOINT", provider.url.removesuffix("/v1"))
    files = [{"type": "file", "path": name, "size": 1, "oid": "1"} for name in ("tale-Q8_0.gguf", "tale-Q4_K_M.gguf")]
    provider.pages["/api/models/maker/Tale-GGUF/tree/main"] = files
    provider.pages["/maker/Tale-GGUF/resolve/main/tale-Q4_K_M.gguf"] = Fail(
        200, content, {"ETag": '"abc"', "X-Repo-Commit": "0" * 40}
    )

    assert "<progress" in alice_client.post("/connections/new/builtin/", {"model": "maker/Tail"}, follow=True).text
    with pytest.raises(ProviderError, match="not here yet"):
        call(default_connection(alice))
    run_due()
    address = Connection.objects.get().get_absolute_url()
    assert "Check the name" in alice_client.get(address).text

    for _ in range(2):
        alice_client.post(address, {"model": "maker/Tale-GGUF"})
    run_due()
    assert Connection.objects.get().model_path.read_bytes() == content
    assert Job.objects.filter(key__startswith="model:").count() == 2


def test_it_is_for_the_administrator_of_an_embedded_site(alice_client, bob_client, settings):
    assert "Download the starter" in alice_client.get("/connections/new/").text
    for client, embedded in [(bob_client, True), (alice_client, False)]:
        settings.EMBEDDED = embedded
        assert "Download the starter" not in client.get("/connections/new/").text
        assert client.post("/connections/new/builtin/", {"model": "maker/Tale-GGUF"}).status_code == 404
