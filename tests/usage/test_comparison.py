import re

import pytest
from asgiref.sync import async_to_sync
from django.template.loader import render_to_string
from django.urls import reverse

from chatapp.chats.errors import Refused
from chatapp.usage import comparing
from chatapp.usage.calls import calls_for
from chatapp.usage.models import Call, Comparison
from tests.support.provider import Fail


def compare(story, text=""):
    chat, follows = story.chat, story.last.pk

    async def run():
        await (await comparing.start(chat, text, follows))

    async_to_sync(run)()
    return Comparison.objects.latest("pk")


@pytest.fixture
def telling(tale, provider):
    """The model says where it found the lore: in the system message it is as authored."""
    provider.answer = lambda request: "North." if "Old Patience" in request.messages[0][1] else "South."
    return tale


def pick(client, comparison, choice):
    address = reverse("usage:pick", args=[comparison.chat_id])
    return client.post(address, {"comparison": comparison.pk, "choice": choice}, follow=True)


def test_the_offer_says_that_it_makes_two_paid_calls_and_makes_none(tale, alice_client, provider):
    assert (
        "This makes two paid calls: about $0.00" in alice_client.get(reverse("usage:compare", args=[tale.chat_id])).text
    )
    assert len(provider.requests) == 3


def test_the_pick_is_tallied_beside_each_layouts_cost_and_the_story_goes_on_from_it(telling, alice_client, provider):
    comparison = compare(telling, "Which way, mule?")
    assert len(provider.requests) == 5
    shown = alice_client.get(reverse("usage:compare", args=[telling.chat_id])).context["progress"].shown
    texts = [reply.text for reply in shown]
    assert sorted(texts) == ["North.", "South."]
    response = pick(alice_client, comparison, texts.index("North."))
    ledger, authored = response.context["standings"]
    assert (ledger.picks, authored.picks, telling.last.text) == (0, 1, "North.")
    assert authored.compared_cost == Call.objects.get(trace__layout="authored").cost > ledger.compared_cost
    assert ("Reply A was written as authored" in response.text) == (texts[0] == "North.")
    assert [each.picks for each in pick(alice_client, comparison, texts.index("South.")).context["standings"]] == [0, 1]


def test_the_order_of_writing_and_of_showing_are_each_left_to_chance(telling):
    orders = set()
    # All four turn up within 100 draws in all but one run in 10^12.
    for _ in range(100):
        comparison = compare(telling)
        orders.add((comparison.shown_first, min(comparison.replies, key=comparison.replies.get)))
        comparing.give_up(comparison)
        if len(orders) == 4:
            break
    assert len(orders) == 4


def test_nothing_gives_the_layouts_away_before_the_pick(telling, alice_client):
    comparison = compare(telling, "Which way, mule?")
    address = reverse("usage:compare", args=[telling.chat_id])
    shown = comparing.progress_of(comparison).shown
    page = alice_client.get(address).text
    assert not re.search("ledger|authored|cached", page, re.IGNORECASE)

    lines = {render_to_string("usage/reply_line.html", {"summary": each}) for each in calls_for(shown).values()}
    assert len(lines) == 1 and "hidden" in lines.pop()
    later = telling.say("Onward, without picking.")
    for reply in (*shown, later):
        assert alice_client.get(reverse("usage:inspect", args=[reply.pk])).url == address
    assert alice_client.get(reverse("usage:preview", args=[telling.chat_id])).url == address
    assert alice_client.get(reverse("usage:chat", args=[telling.chat_id])).context["totals"].calls == 3
    assert len(alice_client.get(reverse("usage:log")).context["calls"]) == 3
    assert b"".join(alice_client.get(reverse("usage:export"))).count(b"\n") == 1 + 3

    pick(alice_client, comparison, "0")
    assert telling.last == later
    assert len(alice_client.get(reverse("usage:log")).context["calls"]) == 6


def test_a_failed_first_reply_is_not_followed_by_a_second_call(tale, provider, alice_client):
    provider.script(Fail(402, "Insufficient Balance"))
    comparison = compare(tale, "Onward.")
    assert len(provider.requests) == 4 and comparing.progress_of(comparison).error
    assert "once both are written" in pick(alice_client, comparison, "0").text
    standings = pick(alice_client, comparison, "none").context["standings"]
    assert [each.picks for each in standings] == [0, 0] and tale.path[-2].text == "Onward."


def test_a_second_comparison_waits_for_the_first_and_the_text_is_kept(tale, provider, alice_client):
    compare(tale)
    with pytest.raises(Refused):
        compare(tale)
    response = alice_client.post(reverse("usage:start_comparison", args=[tale.chat_id]), {"text": "My long line."})
    assert "already has a comparison" in response.text and "My long line." in response.text
    assert len(provider.requests) == 5
