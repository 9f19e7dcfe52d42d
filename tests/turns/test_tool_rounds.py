import json
from itertools import pairwise

import pytest

from chatapp.chats.models import Status
from chatapp.turns.tool_rounds import MOST_ROUNDS
from chatapp.usage.models import Call
from providers.types import ToolCall

BELL = "The harbour bell is called Old Patience, and nobody can lift it."


def search(query, number=1):
    return ToolCall(f"call_{number}", "search_lore", json.dumps({"query": query}))


@pytest.fixture
def bell(story):
    story.set(agentic=True, lore_by_meaning=False)
    story.add_entry("stiltback", "Stiltbacks are six-legged pack animals.")
    return story.add_entry("carillon", BELL, title="Old Patience")


def test_tools_are_offered_only_when_asked_for(story, provider):
    story.say("Hello.")
    assert "tools" not in provider.requests[0].body


def test_tool_rounds_are_frozen_and_never_break_the_prefix(story, bell, provider):
    provider.script("Let me think. ", search("harbour bell"))
    provider.script(search("pack animals", 2))
    provider.script("It is Old Patience.")
    reply = story.say("What rings?")
    story.say("Thanks.")
    assert (reply.text, len(reply.tool_rounds)) == ("Let me think. It is Old Patience.", 2)
    assert Call.objects.filter(message=reply).count() == 3
    assert BELL in provider.requests[1].body["messages"][-1]["content"]
    for earlier, later in pairwise(request.body for request in provider.requests):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]
    assert BELL not in json.dumps(reply.tool_rounds)


def test_an_edit_reaches_a_frozen_result(story, bell, provider):
    provider.script(search("harbour bell"))
    story.say("What rings?")
    bell.content = "The harbour bell was melted down."
    bell.save()
    story.say("And now?")
    assert "melted down" in provider.requests[-1].text
    assert BELL not in provider.requests[-1].text


def test_a_resident_entry_comes_back_as_a_pointer(story, bell, provider):
    provider.script(search("harbour bell"))
    story.say("Is that the carillon?")
    assert provider.requests[-1].text.count(BELL) == 1
    assert "“Old Patience” is already above." in provider.requests[-1].body["messages"][-1]["content"]


def test_rounds_are_bounded(story, bell, provider):
    provider.answer = lambda request: [search("harbour bell", len(provider.requests))]
    reply = story.say("What rings?")
    assert len(provider.requests) == MOST_ROUNDS + 1
    assert "Answer now" in provider.requests[-1].body["messages"][-1]["content"]
    assert reply.status == Status.FAILED
    assert "kept searching" in reply.error


def test_with_tools_switched_off_their_rounds_are_left_out(story, bell, provider):
    provider.script("Let me think. ", search("harbour bell"))
    provider.script("Old Patience.")
    story.say("What rings?")
    provider.answer = lambda request: [search("harbour bell", len(provider.requests))]
    assert story.say("And then?").status == Status.FAILED
    provider.answer = lambda request: "Nothing."
    story.set(agentic=False)
    story.say("Well?")
    assert provider.requests[-1].body["messages"][-2:] == [
        {"role": "assistant", "content": "Let me think. Old Patience."},
        {"role": "user", "content": "And then?\n\nWell?"},
    ]
