from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from chatapp.usage.models import Call, Purpose
from chatapp.usage.probe import running
from chatapp.usage.probe.plan import cost_of, plan_probe
from tests.support.provider import Fail


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(running, "SETTLE_SECONDS", 0)


def probe(story, connection):
    return running.run_probe(story.user, connection, plan_probe(connection, story.character, "Wren"), int)


@pytest.mark.parametrize(
    ("rules", "caching", "block", "late_system"),
    [
        ("blocks", "prefixes", 128, "kept"),
        ("hoisting", "prefixes", 128, "lost"),
        ("vllm", "prefixes", 16, "refused"),
        ("llamacpp", "prefixes", 1, "refused"),
        ("units", "prefixes", 128, "kept"),
        ("identical", "identical", None, "untested"),
        ("none", "nothing", None, "untested"),
    ],
)
def test_the_probe_tells_providers_apart(story, connection, provider, rules, caching, block, late_system):
    provider.rules = rules
    found = probe(story, connection)
    assert (found.caching, found.block, found.late_system) == (caching, block, late_system)
    assert found.typical_list_cost == Decimal("0.0166")
    assert found.typical_cost < Decimal("0.003") if caching == "prefixes" else found.typical_cost == Decimal("0.0166")


def test_the_probe_outgrows_a_providers_minimum_and_counts_its_write_price(story, connection, provider):
    provider.rules = connection.provider = "anthropic"
    connection.model = "claude-haiku-4-5"
    connection.chosen_prices |= {"written": "1.25"}
    found = probe(story, connection)
    assert found.caching == "prefixes" and found.typical_cost > Decimal("0.00265")


def test_no_run_warms_the_next_and_the_card_fills_the_requests(make_story, connection, provider):
    story = make_story(description="{{char}}在渡口等{{user}}。")
    for _ in range(2):
        found = probe(story, connection)
    openings = [request for request in provider.requests if not request.bill.cached]
    assert len({request.text.split()[0] for request in openings}) == len(openings) == 6
    assert "Maren在渡口等Wren。" in openings[0].text and found.caching == "prefixes"


def test_a_refused_late_system_message_is_a_finding(story, connection, provider):
    provider.answer = lambda request: [Fail(400)] if request.messages[-2][0] == "system" else "Yes."
    assert probe(story, connection).late_system == "refused"


def test_the_page_shows_the_cost_first_and_two_clicks_pay_once(story, connection, provider, alice_client):
    address = reverse("usage:probe", args=[connection.pk])
    offer = alice_client.get(address)
    assert "9 paid requests: about $0.0" in offer.text and provider.requests == []
    for _ in range(2):
        alice_client.post(address, {"character": story.character.pk})
    run_due()
    assert Call.objects.filter(purpose=Purpose.PROBE).count() == len(provider.requests) == 9
    assert sum(call.cost for call in Call.objects.all()) < offer.context["cost"]
    assert "128 tokens." in alice_client.get(address).text


def test_a_probe_cut_short_by_a_crash_is_not_paid_for_again(story, connection, provider, alice_client):
    address = reverse("usage:probe", args=[connection.pk])
    alice_client.post(address, {"character": story.character.pk})
    Job.objects.update(done=3)
    run_due()
    assert provider.requests == [] and "stopped in the middle" in alice_client.get(address).text


def test_the_command_sends_nothing_without_a_yes(story, connection, provider, monkeypatch):
    monkeypatch.setattr("sys.stdin", StringIO(""))
    with pytest.raises(CommandError, match="Nothing was sent"):
        call_command("probe", stdout=(out := StringIO()))
    assert "They cost about $" in out.getvalue() and provider.requests == []
    monkeypatch.setattr("sys.stdin", StringIO("y\n"))
    call_command("probe", "--character", "maren", "--connection", connection.pk, stdout=(out := StringIO()))
    assert "It caches: Prefixes" in out.getvalue() and "Block size: 128 tokens." in out.getvalue()


def test_the_memory_probe_prints_each_answer_with_and_without_the_fence(story, provider):
    provider.answer = lambda request: "You never\x1b[2J said."
    call_command("probe", "--memory", "--yes", stdout=(out := StringIO()))
    printed = out.getvalue()
    assert printed.count("with the fence") == printed.count("without the fence") == len(provider.requests) / 2 >= 12
    assert "How tall am I? (it was never told)" in printed and "\x1b" not in printed


def test_without_prices_the_cost_is_unknown_and_not_zero(story, connection):
    connection.chosen_prices = {}
    assert cost_of(connection, plan_probe(connection, story.character, "Wren").requests) is None
