"""A story's variables, through lore, edits and deletions."""

import pytest

from chatapp.chats import actions
from tests.turns.helpers import last_words

GRIM = "{{setvar::mood::grim}}"


@pytest.fixture
def moody(make_story):
    return lambda **card: make_story(post_history_instructions="Mood: {{getvar::mood}}.", **card)


@pytest.mark.parametrize("resident", [True, False])
def test_an_entry_sets_a_variable_on_the_turn_that_it_fires(moody, provider, resident):
    story = moody()
    story.add_entry("bell", f"{GRIM}Old Patience.", resident=resident)
    for text in ("One.", "A bell.", "Three.", "Four."):
        story.say(text)
    assert ["Mood: grim." in last_words(request) for request in provider.requests] == [False, True, True, True]


def test_passing_lore_reads_what_the_head_has_set(make_story, provider):
    story = make_story(description=f"{GRIM}A guide.")
    story.add_entry("bell", "It sounds {{getvar::mood}}.")
    story.say("A bell.")
    assert "It sounds grim." in last_words(provider.requests[0])


@pytest.mark.parametrize("then", [lambda story: story.say("Two."), lambda story: story.swipe()])
@pytest.mark.parametrize(("edited", "mood"), [("Hello.", "grim"), ("Hello.{{setvar::mood::glad}}", "glad")])
def test_an_edit_keeps_the_variables_that_it_does_not_set(moody, provider, then, edited, mood):
    story = moody()
    story.say(f"Helo.{GRIM}")
    actions.edit(story.path[-2], edited)
    then(story)
    assert f"Mood: {mood}." in last_words(provider.requests[-1])


def test_a_reworded_greeting_keeps_its_variables(moody, provider):
    story = moody(greetings=[f"Hi.{GRIM}"])
    story.branch(story.last, "Hello.")
    story.say("One.")
    assert "Mood: grim." in last_words(provider.requests[-1])


def test_a_message_whose_reply_was_deleted_keeps_its_variables(moody, provider):
    story = moody()
    actions.delete(story.say(f"One.{GRIM}"))
    story.say("")
    assert "Mood: grim." in last_words(provider.requests[-1])
