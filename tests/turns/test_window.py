from itertools import pairwise

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chatapp.chats import actions, tree
from chatapp.chats.models import Message, Speaker, Status
from chatapp.replies import records
from chatapp.replies.live import LiveReply
from chatapp.turns.asides import resident_entries
from chatapp.turns.planning import preview
from chatapp.turns.window import first_depth
from providers.tokens import count_tokens
from providers.types import Usage
from tests.turns.helpers import breaks, head

SENTENCE = "The salt ran white to the edge of the sky. "  # Eleven tokens.


@pytest.fixture
def use_context(connection):
    def use(context):
        connection.chosen_context = context
        connection.save()

    return use


def with_history(story, count):
    sides = (Speaker.USER, Speaker.CHARACTER)
    tree.add_history(story.chat, ([Message(speaker=sides[n % 2], text=f"Line {n}.")] for n in range(count)))
    return story


def test_the_window_stays_put_between_steps_in_a_very_long_chat(make_story, provider, use_context):
    use_context(8192)
    story = with_history(make_story(greetings=[]), 6000)
    provider.answer = lambda request: SENTENCE * 20
    starts = []
    for number in range(30):
        story.say(f"Turn {number}.")
        starts.append(first_depth(story.chat))
    # Short lines put more of them in the window than one query reads.
    assert len(provider.requests[0].messages) > 500
    steps = [turn for turn in range(1, 30) if starts[turn] != starts[turn - 1]]
    assert breaks(provider.requests) == steps
    assert 2 <= len(steps) <= 3
    assert max(request.bill.prompt for request in provider.requests) <= 8192 - 1024


def test_a_turn_makes_as_many_queries_in_a_long_chat_as_in_a_short_one(make_story, provider, use_context):
    use_context(2048)
    counts = []
    for length in (400, 8000):
        story = with_history(make_story(greetings=[]), length)
        story.add_entry("bell", "Old Patience.")
        story.say("One.")
        story.say("Two.")
        with CaptureQueriesContext(database) as queries:
            preview(story.chat, "A bell.")
        counts.append(len(queries))
    assert counts[0] == counts[1] <= 22


def test_a_big_card_in_a_small_context_keeps_the_story_and_steps_seldom(make_story, provider, use_context):
    use_context(4096)
    story = make_story(description=SENTENCE * 155, examples=SENTENCE * 18)
    assert count_tokens(story.character.description + story.character.examples) >= 1900
    for number in range(40):
        story.add_entry(f"place{number}", f"Lore {number}: {SENTENCE * 4}")
    provider.answer = lambda request: SENTENCE * 10
    for number in range(40):
        story.say(f"We reach place{number} now.")
        assert all(f"place{n} " in provider.requests[-1].text for n in range(max(0, number - 4), number + 1))
        assert f"Lore {number}:" in provider.requests[-1].text
    steps = breaks(provider.requests)
    assert steps
    assert min(later - earlier for earlier, later in pairwise(steps)) >= 3
    assert max(request.bill.prompt for request in provider.requests) <= 4096 - 512


def test_examples_go_before_the_story_does(make_story, provider, use_context):
    use_context(4096)
    story = make_story(description=SENTENCE * 100, examples="Example. " + SENTENCE * 100)
    provider.answer = lambda request: SENTENCE * 22
    replies = [story.say(f"Turn {number}.") for number in range(12)]
    assert "Example." in head(provider.requests[0])
    assert "Example." not in head(provider.requests[-1])
    assert all(f"Turn {number}." in provider.requests[-1].text for number in range(7, 12))
    assert not any(reply.warnings for reply in replies)


def test_a_card_that_crowds_out_the_story_is_named_as_the_cause(make_story, provider, use_context):
    use_context(4096)
    story = make_story(description=SENTENCE * 260)
    provider.answer = lambda request: SENTENCE * 20
    replies = [story.say(f"Turn {number}.") for number in range(6)]
    assert any("too big for the model" in warning for reply in replies for warning in reply.warnings)
    assert "Turn 4." in provider.requests[-1].text


def test_a_card_that_cannot_fit_is_refused_before_any_call(make_story, provider, use_context):
    use_context(4096)
    reply = make_story(description=SENTENCE * 500).say("Hello.")
    assert reply.status == Status.FAILED
    assert "too big for the model" in reply.error
    assert provider.requests == []


def fill_until_step(story, provider):
    provider.answer = lambda request: SENTENCE * 15
    before = first_depth(story.chat)
    while first_depth(story.chat) == before:
        story.say(f"Turn {len(provider.requests)}.")


def test_lore_from_dropped_turns_is_carried_most_recently_triggered_first(story, provider, use_context):
    use_context(4096)
    for name in ("amber", "basalt", "coral", "dune"):
        story.add_entry(name, f"About {name.upper()}: {SENTENCE * 16}")
    for text in ("amber", "basalt", "coral", "dune", "amber"):
        story.say(text)
    fill_until_step(story, provider)
    opener = provider.requests[-1].messages[1][1]
    assert [name in opener for name in ("AMBER", "BASALT", "CORAL", "DUNE")] == [True, False, False, True]
    story.say("basalt and amber")
    assert "BASALT" in provider.requests[-1].messages[-1][1]
    assert provider.requests[-1].text.count("AMBER") == 1


def test_a_step_outlives_deletions_and_serves_swipes_and_edits(story, provider, use_context):
    use_context(4096)
    fill_until_step(story, provider)
    start, stepped = first_depth(story.chat), provider.requests[-1]
    story.swipe()
    assert provider.requests[-1].raw == stepped.raw
    story.branch(story.path[-2], "Other words.")
    assert provider.requests[-1].messages[:-1] == stepped.messages[:-1]
    for message in story.path[-3:]:
        actions.delete(message)
    actions.delete(tree.path(story.chat).get(depth=start))
    story.say("Still here.")
    assert first_depth(story.chat) == start


def test_a_branch_from_before_a_step_has_its_own_window(story, provider, use_context):
    use_context(4096)
    fill_until_step(story, provider)
    story.branch(story.path[3], "Another way.")
    assert first_depth(story.chat) == 0
    assert "Well met." in provider.requests[-1].text


def test_a_larger_context_brings_dropped_turns_back(story, provider, use_context):
    use_context(4096)
    fill_until_step(story, provider)
    use_context(32768)
    story.say("One.")
    story.say("Two.")
    assert "Well met." in provider.requests[-1].text
    assert breaks(provider.requests[-2:]) == []


@pytest.mark.parametrize("sentences", [230, 318])
def test_a_step_on_an_abandoned_branch_leaves_the_other_alone(story, provider, use_context, sentences):
    use_context(4096)
    provider.answer = lambda request: SENTENCE * 15
    for number in range(9):
        story.say(f"Turn {number}.")
    original = story.path[-2]
    story.branch(original, SENTENCE * sentences)
    assert first_depth(story.chat) > 0
    actions.select(original)
    story.say("Next.")
    assert "Turn 0." in provider.requests[-1].text


def test_a_shorter_branch_gets_back_the_story_that_a_huge_message_pushed_out(story, provider, use_context):
    use_context(4096)
    story.say("One.")
    story.say(SENTENCE * 330)
    assert "One." not in provider.requests[-1].text
    story.branch(story.path[-2], "In short, salt.")
    assert "One." in provider.requests[-1].text


def test_a_larger_context_copes_with_a_chat_whose_messages_are_all_deleted(story, provider, use_context):
    use_context(4096)
    fill_until_step(story, provider)
    tree.path(story.chat).update(deleted_at=timezone.now())
    use_context(32768)
    assert resident_entries(story.chat) == []


def test_what_a_provider_adds_to_a_short_prompt_is_not_taken_for_its_way_of_counting(story):
    reply = story.begin("One.")
    attempt = records.begin(LiveReply(reply.pk, reply.chat_id, reply.lease), steer="", layout=None, overflowed=False)
    attempt.usage = Usage(prompt=attempt.plan.tokens + 200, output=1)
    records.close(attempt, text="Yes.", thinking="", problem=None, error=None)
    assert story.chat.token_scale == 1


def test_deleting_what_pushed_the_story_out_brings_it_back(story, provider, use_context):
    use_context(4096)
    provider.answer = lambda request: SENTENCE * 15
    for number in range(5):
        story.say(f"Turn {number}.")
    story.say(SENTENCE * 310)
    assert "Turn 4." not in provider.requests[-1].text
    actions.delete(story.path[-2])
    story.say("As I was saying.")
    story.say("And so.")
    assert "Turn 0." in provider.requests[-1].text
    assert breaks(provider.requests[-2:]) == []
