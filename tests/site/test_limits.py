"""Each stated limit on the real server, which is held to a cap on memory and on processor time meanwhile."""

import base64
import html
import os
import random
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from websockets.exceptions import ConnectionClosed

from chatapp.site import limits
from chatapp.site.limits import MB
from tests.characters.samples import as_json, as_png, card
from tests.site.test_guards import announce_upload
from tests.site.test_zips import packed
from tests.support.chat_page import start_chat
from tests.support.needs import require
from tests.support.tab import open_tab
from tests.support.waiting import wait_for

pytestmark = pytest.mark.embedded


@contextmanager
def capped(site, *, megabytes, seconds):
    """Beyond what it has already used. Processor time, unlike the clock, does not depend on the machine's load."""
    require(sys.platform == "linux", "only Linux can cap another process")
    import resource

    process = Path(f"/proc/{site.process.pid}")

    def memory(name):
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        return int(status[name].split()[0]) * 1024

    def processor_time():
        return sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf(
            "SC_CLK_TCK"
        )

    # The system's own caps stop a runaway. They are looser, since each thread reserves memory that it never touches.
    (process / "clear_refs").write_text("5")  # The peak is counted afresh.
    held, spent = memory("VmHWM"), processor_time()
    caps = {
        resource.RLIMIT_DATA: memory("VmData") + (megabytes + 256) * MB,
        resource.RLIMIT_CPU: int(spent + seconds + 5),
    }
    for kind, cap in caps.items():
        resource.prlimit(site.process.pid, kind, (cap, resource.getrlimit(kind)[1]))
    yield
    assert memory("VmHWM") - held < megabytes * MB
    assert processor_time() - spent < seconds
    assert "Traceback" not in site.log


def upload(site, path, content):
    """Where the answer leads, and the cookies that hold what that page will say."""
    answer = requests.post(site.url + path, files={"files": content}, headers=site.headers(), allow_redirects=False)
    return site.url + answer.headers["Location"], [f"{each.name}={each.value}" for each in answer.cookies]


def upload_card(site, content):
    page, cookies = upload(site, "/characters/import/", content)
    return html.unescape(requests.get(page, headers={"Cookie": "; ".join([site.headers()["Cookie"], *cookies])}).text)


def book(entries):
    return {"entries": [{"keys": [f"key{n}"], "content": f"Place {n} has a bronze bell. " * 8} for n in range(entries)]}


def test_a_file_past_a_limit_is_refused_at_once_and_by_its_cause(site):
    assert "Imported" in upload_card(site, as_png(("chara", card())))
    with capped(site, megabytes=40, seconds=1):
        status, words = announce_upload(site, limits.UPLOAD_BYTES + 1, site.headers())
        assert (status, "limit of 1024 MB" in words) == (413, True)
    for content, cause in [
        (packed(bytes(300 * MB)), "zip bomb"),
        (as_png() + bytes(limits.CARD_BYTES), "limit of 100 MB"),
        (b'{"name": "Deep", "x": ' + b"[" * 101 + b"]" * 101 + b"}", "nested too deeply"),
        (b"[" * 5 * MB, "nested too deeply"),
        (as_json(card(character_book={"entries": [{"content": "x"}] * 50_001})), "50"),
    ]:
        with capped(site, megabytes=60, seconds=4):
            page = upload_card(site, content)
            assert "was not imported" in page
            assert cause in page.partition("was not imported")[2][:200]


def test_a_message_past_a_limit_is_refused_at_once_and_costs_nothing(site, provider):
    with open_tab(site, start_chat(site, provider)) as tab:
        tab.say("Hello, {{char}}.")
        for text, cause in [
            ("x" * (limits.MESSAGE_CHARACTERS + 1), "at most 100000 characters"),
            ("{{setvar::a::xx}}" + "{{setvar::a::{{.a}}{{.a}}}}" * 60, "more than 2000000 characters"),
            ("{{reverse:" * 5000 + "}}" * 5000, "more than 40 deep"),
            ("{{if 1}}" * 5000 + "{{/if}}" * 5000, "more than 40 deep"),
        ]:
            with capped(site, megabytes=40, seconds=1):
                tab.send(text)
                assert cause in tab.hear(lambda frame: "refused" in frame)["refused"]
        with capped(site, megabytes=40, seconds=1), pytest.raises(ConnectionClosed, match="too big"):
            tab.say("x" * limits.SOCKET_FRAME_BYTES)
    assert len(provider.requests) == 1


def test_requests_past_the_rate_are_refused_at_once(site):
    with requests.Session() as stranger, capped(site, megabytes=40, seconds=5):
        stranger.headers.update({"Cookie": f"csrftoken={'t' * 32}", "X-CSRFToken": "t" * 32})
        answers = (stranger.post(f"{site.url}/sign-in/") for _ in range(2 * limits.STRANGER_POSTS_PER_MINUTE + 1))
        refusal = next(answer for answer in answers if answer.status_code == 429)
        assert "Try again in a minute" in refusal.text


def test_what_people_really_bring_is_accepted(site):
    notes = base64.b64encode(random.Random(0).randbytes(28 * MB)).decode()
    heavy = as_png(("chara", card(name="Heavy", extensions={"gallery": notes})))
    assert len(heavy) > 49 * MB
    with capped(site, megabytes=500, seconds=20):
        assert "Imported “Heavy”" in upload_card(site, heavy)
    with capped(site, megabytes=300, seconds=30):
        assert "Imported “Learned”" in upload_card(site, as_json(card(name="Learned", character_book=book(20_000))))
    assert (
        site.run(
            "from lorebook.models import Entry; result = Entry.objects.filter(content__contains='bronze bell').count()"
        )
        == 20_000
    )


def test_a_chat_of_a_hundred_thousand_messages_is_accepted(site, provider):
    start_chat(site, provider)
    header = {"user_name": "Sam", "character_name": "Maren", "chat_metadata": {}}
    lines = ({"name": "Sam" if n % 2 else "Maren", "is_user": bool(n % 2), "mes": f"Line {n}."} for n in range(100_000))
    content = b"\n".join(map(as_json, [header, *lines]))
    with capped(site, megabytes=100, seconds=90):
        report, _cookies = upload(site, "/import/", content)
        wait_for(lambda: "<progress" not in requests.get(report, headers=site.headers()).text, "the import")
    assert (
        site.run(
            "from chatapp.chats.models import Message; result = Message.objects.filter(text__startswith='Line').count()"
        )
        == 100_000
    )
