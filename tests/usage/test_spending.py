import csv
import io
from datetime import timedelta
from decimal import Decimal

import pytest
from django.urls import reverse

from chatapp.usage import limits
from chatapp.usage.models import Call, Purpose


def log(user, days_ago=0, **fields):
    fields = {"purpose": Purpose.REPLY, "prompt": 1000, "output": 10, "estimated": False, **fields}
    return Call.objects.create(user=user, day=limits.today(user) - timedelta(days=days_ago), **fields)


def exported(client, *chat):
    response = client.get(reverse("usage:export_chat" if chat else "usage:export", args=chat))
    return list(csv.DictReader(io.StringIO(b"".join(response).decode("utf-8-sig"), newline="")))


def test_the_overview_adds_up_by_day_character_and_purpose(story, alice, bob, alice_client):
    log(alice, character=story.character, cached=900, cost=Decimal("0.25"), saved=Decimal(1))
    log(alice, 1, character=story.character, cached=500, cost=Decimal("0.5"), purpose=Purpose.EXTRACTION)
    log(alice, 1, cached=None, cost=None, estimated=True)
    log(alice, 40, cached=0, cost=Decimal(7))
    log(bob, cached=0, cost=Decimal(100))
    response = alice_client.get(reverse("usage:overview"))
    context, totals = response.context, response.context["totals"]
    # The call that gave no cached count does not drag the rate down.
    assert (totals.calls, totals.cost, totals.saved, totals.hit_rate) == (3, 0.75, 1, 0.7)
    assert [each.cost for _day, each in context["recent_days"]] == [0.25, 0.5]
    assert [(name[:5], each.cost) for name, each in context["characters"]] == [("Maren", 0.75), ("No ch", None)]
    assert [each.cost for _name, each in context["purposes"]] == [0.5, 0.25]
    assert "counts by an estimate" in response.text and "had no known price" in response.text
    assert context["cost_chart"].bars.count("<rect") == 2
    assert alice_client.get(reverse("usage:overview"), {"days": 90}).context["totals"].cost == 7.75


def test_a_chats_charts_have_a_bar_for_each_turn_and_mark_the_break(tale, alice_client):
    tale.entry.delete()
    reply = tale.say("Onward.")
    context = alice_client.get(reverse("usage:chat", args=[tale.chat_id])).context
    for chart in (context["cost_chart"], context["share_chart"]):
        assert (chart.bars.count("<rect"), chart.bars.count("marked")) == (4, 1)
        assert reverse("usage:inspect", args=[reply.pk]) in chart.bars


@pytest.mark.parametrize(("name", "queries"), [("overview", 10), ("log", 5), ("chat", 12)])
def test_pages_take_few_queries_however_many_calls(
    story, alice, alice_client, django_assert_max_num_queries, name, queries
):
    for number in range(120):
        log(alice, number % 30, chat=story.chat, character=story.character, message=story.last, cost=Decimal(1))
    address = reverse(f"usage:{name}", args=[story.chat_id] if name == "chat" else [])
    with django_assert_max_num_queries(queries):
        assert alice_client.get(address).status_code == 200


def test_the_log_pages_through_every_call_once(alice, alice_client):
    wanted, seen, query = [log(alice).pk for _ in range(101)], [], {}
    while True:
        context = alice_client.get(reverse("usage:log"), query).context
        seen += [call.pk for call in context["calls"]]
        if not context["older"]:
            break
        query = {"before": context["older"]}
    assert seen == wanted[::-1]


@pytest.mark.parametrize("name", ["=1+1", " @SUM(A1)", "-2", "\t=1", "＝1"])
def test_a_name_that_reads_as_a_formula_is_exported_as_text(make_story, alice_client, name):
    story = make_story(name=name)
    story.say("Hello.")
    assert exported(alice_client, story.chat_id)[0]["character"] == f"'{name}"


def test_the_export_keeps_names_whole_numbers_plain_and_unknowns_empty(make_story, alice, bob, alice_client):
    name = '林 "Lin", the\nferryman'
    log(alice, character=make_story(name=name).character, cost=Decimal("0.0000004"), saved=Decimal("-0.01"))
    log(bob)
    (row,) = exported(alice_client)
    assert (row["character"], row["cost_usd"], row["saved_usd"], row["cached_tokens"]) == (
        name,
        "0.0000004",
        "-0.01",
        "",
    )


def test_pages_shrug_off_nonsense_in_the_address(tale, alice_client):
    nonsense = {"days": "²", "before": "9" * 40, "page": "-x", "call": "\x00"}
    addresses = [reverse("usage:overview"), reverse("usage:log"), reverse("usage:chat", args=[tale.chat_id])]
    for address in (*addresses, reverse("usage:inspect", args=[tale.last.pk])):
        assert alice_client.get(address, nonsense).status_code == 200


def test_another_member_reaches_nothing_of_a_chat(tale, bob_client, connection):
    for name in ("chat", "export_chat", "preview", "next_cost", "compare"):
        assert bob_client.get(reverse(f"usage:{name}", args=[tale.chat_id])).status_code == 404
    for name in ("start_comparison", "pick"):
        assert bob_client.post(reverse(f"usage:{name}", args=[tale.chat_id])).status_code == 404
    assert bob_client.get(reverse("usage:inspect", args=[tale.last.pk])).status_code == 404
    assert bob_client.get(reverse("usage:probe", args=[connection.pk])).status_code == 404
    assert exported(bob_client) == []
