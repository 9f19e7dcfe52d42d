"""Whatever fails in the middle of an extraction, each fact is stored once and no saved answer is paid for again."""

import pytest
import requests

from tests.memories.stories import extractor, is_aside
from tests.support.chat_page import start_chat
from tests.support.provider import Drop, Hold, Raw
from tests.support.tab import open_tab
from tests.support.waiting import wait_for

CAT = "alice has a cat called Miso."
EXTRACT = """
from chatapp.chats.models import Chat
from chatapp.memories.tasks import start_extraction
start_extraction(Chat.objects.get(), asked=True)
"""
STATE = """
from chatapp.jobs.models import Job
from memory.models import Fact
jobs = Job.objects.filter(key__startswith="extract:")
result = {"facts": list(Fact.objects.values_list("text", flat=True)), "over": all(job.is_over for job in jobs)}
"""
# A dead worker's leases, on the job and on the segment, take a minute or so to lapse.
RECOVERY_SECONDS = 200


def begin(site, provider, *fault, then=""):
    """Starts an extraction whose call meets the fault first. Returns the chat's path."""
    answer = extractor({"My cat": CAT})
    provider.answer = answer
    path = start_chat(site, provider, then=then)
    with open_tab(site, path) as tab:
        tab.say("My cat is called Miso.")
    provider.answer = lambda request: [*fault, answer(request)] if len(provider.requests) == 2 else answer(request)
    site.run(EXTRACT)
    provider.wait_for_requests(2)
    return path


def assert_recovered(site, provider, path, *, calls):
    wait_for(
        lambda: "1 fact" in requests.get(f"{site.url}/memories/", headers=site.headers()).text, seconds=RECOVERY_SECONDS
    )
    site.run(EXTRACT)
    assert wait_for(lambda: (state := site.run(STATE))["over"] and state)["facts"] == [CAT]
    assert sum(map(is_aside, provider.requests)) == calls
    with open_tab(site, path) as tab:
        assert 'data-status="done"' in tab.say("Still there?")


def test_the_embedded_process_is_killed(embedded, provider):
    path = begin(embedded, provider, Hold())
    embedded.restart()
    assert_recovered(embedded, provider, path, calls=2)


def test_the_worker_is_killed(production, provider):
    path = begin(production, provider, Hold())
    production.worker.close()
    production.another().launch("worker")
    assert_recovered(production, provider, path, calls=2)


def test_the_web_process_is_killed_and_redis_restarts(production, provider):
    path = begin(production, provider, hold := Hold())
    production.restart()
    production.redis.restart()
    hold.release()
    assert_recovered(production, provider, path, calls=1)


def test_postgresql_restarts_while_the_answer_arrives(production, provider):
    path = begin(production, provider, hold := Hold())
    production.postgres.stop()
    try:
        hold.release()
        wait_for(lambda: "could not be saved" in production.worker.log, "the worker to miss the database")
    finally:
        production.postgres.start()
    assert_recovered(production, provider, path, calls=1)


def test_the_disk_is_full_when_the_answer_arrives(embedded, provider, full_disk):
    path = begin(embedded, provider, hold := Hold())
    with full_disk(embedded), open_tab(embedded, path) as tab:
        hold.release()
        tab.send("Unsaved.")
        tab.hear(lambda frame: "refused" in frame)
    assert_recovered(embedded, provider, path, calls=1)


@pytest.mark.parametrize(
    "fault", [Hold(), Drop(), Raw(b"data: \xff{{{\n\n")], ids=["stalls", "resets", "sends garbage"]
)
def test_the_provider(embedded, provider, fault):
    path = begin(embedded, provider, "[", fault, then="user.connections.update(silence_seconds=2)")
    assert wait_for(lambda: (state := embedded.run(STATE))["over"] and state)["facts"] == []
    error = embedded.run("from chatapp.memories.models import Reading\nresult = Reading.objects.get().extraction_error")
    shown = requests.get(f"{embedded.url}/memories/chats/{path.split('/')[2]}/", headers=embedded.headers()).text
    assert error[:20] in shown
    assert len(error) > 20
    embedded.run(EXTRACT)
    assert_recovered(embedded, provider, path, calls=2)
