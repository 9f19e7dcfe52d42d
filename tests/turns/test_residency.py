import pytest

from chatapp.chats import actions
from chatapp.turns.asides import resident_entries
from tests.turns.helpers import breaks, head, last_words, tail

BELL = "The bell is called Old Patience."


@pytest.fixture
def bell(story):
    return story.add_entry("bell", BELL, title="Bell")


def change(row, **fields):
    for name, value in fields.items():
        setattr(row, name, value)
    row.save()


def test_an_entry_is_paid_for_once(story, bell, provider):
    for text in ("A bell?", "The bell again.", "Something else.", "And more.", "That bell."):
        story.say(text)
    assert [request.text.count(BELL) for request in provider.requests] == [1] * 5
    assert breaks(provider.requests) == []
    assert story.path[1].notes == [{"kind": "lore", "id": bell.pk, "why": "key", "detail": "bell"}]
    assert [entry.label for entry in resident_entries(story.chat)] == ["Bell"]


@pytest.mark.parametrize(
    ("entry", "book", "chat", "user", "resident"),
    [
        (None, None, None, False, False),
        (None, None, True, False, True),
        (None, False, True, True, False),
        (True, False, False, False, True),
        (False, True, True, True, False),
    ],
)
def test_the_narrowest_switch_wins(story, bell, provider, entry, book, chat, user, resident):
    change(bell, resident=entry)
    change(story.character.books.get(), resident=book)
    change(story.user, overrides={"lore_resident": user})
    story.set(**{} if chat is None else {"lore_resident": chat})
    story.say("A bell?")
    story.say("Never mind.")
    assert (BELL in tail(provider.requests[0], "A bell?")) != resident
    assert (BELL in provider.requests[1].text) == resident
    assert provider.requests[1].messages[:3] == provider.requests[0].messages[:3]


@pytest.mark.parametrize("fields", [{"probability": 99.99}, {"group": "g"}, {"sticky": 1}, {"position": 5}])
def test_an_entry_that_is_meant_to_pass_rides_in_the_tail(story, provider, fields):
    story.add_entry("bell", BELL, **fields)
    story.say("A bell?")
    assert BELL in tail(provider.requests[0], "A bell?")
    assert story.path[1].notes == []


def test_a_volatile_entry_passes_unless_told_to_stay_and_then_stands_still(story, provider):
    entry = story.add_entry("dice", "It shows {{roll:d1000000}} at {{isotime}}.")
    story.say("The dice.")
    assert "It shows" in tail(provider.requests[0], "The dice.")
    change(entry, resident=True)
    for text in ("The dice.", "More dice.", "Enough."):
        story.say(text)
    assert "It shows" in provider.requests[-1].text
    assert breaks(provider.requests[1:]) == []


def test_constants_stand_in_the_head_unless_they_want_the_last_word(story, provider):
    story.add_entry("", "Deep.", constant=True, position=4, depth=4)
    story.add_entry("", "Last.", constant=True, position=4, depth=0)
    story.add_entry("", "Loose.", constant=True, resident=False)
    story.add_entry("", "Late.", constant=True, delay=4)
    story.say("One.")
    story.say("Two.")
    first, second = provider.requests
    assert head(first) == head(second)
    assert "Deep." in head(first)
    assert "Last." in tail(first, "One.")
    assert "Loose." in tail(first, "One.")
    assert "Late." not in first.text
    assert last_words(second).startswith("<notes>\nLate.\n</notes>")


def test_a_constant_that_the_budget_cuts_is_named(story, provider):
    story.add_entry("", "Word " * 200, constant=True, title="Almanac")
    story.set(lore_budget_cap=100)
    assert "Almanac" in story.say("One.").warnings[0]


def test_lore_that_fills_the_budget_does_not_push_a_constant_out_of_the_head(story, provider):
    story.add_entry("", "Salt " * 60, constant=True, order=1)
    story.add_entry("bell", "Bronze " * 60, order=200)
    story.set(lore_budget_cap=100)
    replies = [story.say(text) for text in ("One.", "A bell.", "Three.")]
    assert breaks(provider.requests) == []
    assert [reply.warnings for reply in replies] == [[], [], []]


def test_an_outlet_is_filled_where_it_is_named(make_story, provider):
    story = make_story(description="Tall.\n\nHeard: {{outlet::sounds}}")
    story.add_entry("bell", BELL, position=7, outlet="sounds")
    story.say("A bell?")
    assert provider.requests[0].text.count(BELL) == 1
    assert f"Heard: {BELL}" in tail(provider.requests[0], "A bell?")


def test_an_edit_is_obeyed_on_the_next_request_with_one_break(story, bell, provider):
    story.say("A bell?")
    change(bell, content="The bell is cracked.")
    story.say("Two.")
    story.say("Three.")
    assert "cracked" in provider.requests[1].text
    assert BELL not in provider.requests[1].text
    assert breaks(provider.requests) == [1]


@pytest.mark.parametrize(
    "remove",
    [
        lambda story, bell: change(bell, enabled=False),
        lambda story, bell: change(bell, resident=False),
        lambda story, bell: change(bell, filter_names=["Someone else"]),
        lambda story, bell: bell.delete(),
        lambda story, bell: story.character.books.clear(),
        lambda story, bell: actions.delete(story.path[1]),
        lambda story, bell: actions.set_hidden(story.path[1], True),
        lambda story, bell: actions.release_entry(story.chat, bell.pk),
        lambda story, bell: story.branch(story.path[1], "A horn?"),
    ],
    ids=["disabled", "loosed", "filtered", "deleted", "detached", "turn deleted", "hidden", "released", "branched"],
)
def test_an_entry_leaves_the_next_request(story, bell, provider, remove):
    story.say("A bell?")
    remove(story, bell)
    story.say("Two.")
    assert BELL not in provider.requests[-1].text
    assert resident_entries(story.chat) == []


def test_swiping_away_the_reply_that_named_an_entry_removes_it(story, bell, provider):
    provider.script("Mind the bell.")
    named = story.say("One.")
    story.say("Two.")
    assert BELL in provider.requests[-1].text
    story.swipe(named)
    story.say("Two.")
    assert BELL not in provider.requests[-1].text


def test_a_released_entry_stays_out_of_swipes_and_can_arrive_again(story, bell, provider):
    story.say("A bell?")
    actions.release_entry(story.chat, bell.pk)
    story.swipe()
    assert BELL not in provider.requests[-1].text
    story.say("That bell.")
    assert BELL in last_words(provider.requests[-1])


def test_undoing_a_deletion_does_not_double_an_entry(story, bell, provider):
    story.say("A bell?")
    first = story.path[1]
    actions.delete(first)
    story.say("That bell.")
    actions.undo_delete(first)
    story.say("Three.")
    assert provider.requests[-1].text.count(BELL) == 1


def test_an_entry_placed_near_the_end_is_noted_again_when_it_is_far_behind(story, bell, provider):
    story.add_entry("horn", "The horn means run.", position=4, depth=2)
    provider.answer = lambda request: "salt " * 3000
    for _ in range(4):
        story.say("A horn and a bell.")
    assert [request.text.count("The horn means run.") for request in provider.requests] == [1, 1, 1, 2]
    assert provider.requests[-1].text.count(BELL) == 1
    assert breaks(provider.requests) == []


def test_timers_follow_the_branch(story, provider):
    story.add_entry("bell", BELL, sticky=5)
    story.say("A bell?")
    for text in ("Two.", "Three.", "Four."):
        story.say(text)
    assert [BELL in request.text for request in provider.requests] == [True, True, True, False]
    story.branch(story.path[3], "Another two.")
    assert BELL in provider.requests[-1].text
    story.branch(story.path[1], "A horn?")
    assert BELL not in provider.requests[-1].text


def test_mending_a_typo_keeps_the_lore_that_the_message_brought(story, bell, provider):
    story.say("Is taht a bell?")
    actions.edit(story.path[-2], "Is that a bell?")
    story.say("Two.")
    assert provider.requests[1].text.count(BELL) == 1


def test_notes_are_chosen_again_once_for_an_edited_message(story, bell, provider):
    story.say("A horn?")
    actions.edit(story.path[-2], "A bell?")
    story.swipe()
    story.say("Two.")
    assert provider.requests[2].text.count(BELL) == 1
    assert breaks(provider.requests[1:]) == []
