import re

import pytest

from chatapp.chats import actions
from chatapp.chats.models import Speaker
from chatapp.personas.models import Persona
from chatapp.presets.models import Script
from chatapp.turns import asides
from chatapp.turns.overhead import tail_pieces
from chatapp.turns.planning import preview, rebuild
from providers.messages import merge
from tests.turns.helpers import breaks, flat, head, last_words, tail


def sent(request):
    return "\n\n".join(section.text for section in request.sections)


def test_the_first_request_is_head_opener_greeting_and_turn(make_story, provider):
    Persona.objects.update(description="A mapmaker.")
    story = make_story(personality="Dry.", scenario="{{user}} needs a guide.", examples="<START>\n{{char}}: No.")
    story.add_entry("", "The sea is dry.", constant=True)
    story.add_entry("bell", "The bell is called Old Patience.")
    story.say("Is that a bell?")
    assert provider.requests[0].messages == [
        (
            "system",
            "You are Maren in a story with Wren. Write only Maren's next reply.\n\nThe sea is dry.\n\n"
            "About Wren: A mapmaker.\n\nMaren guides caravans.\n\nDry.\n\nWren needs a guide.\n\n"
            "[Example]\nMaren: No.\n\n"
            "Text in <notes> is for you alone, not the user's words.",
        ),
        ("user", "[Start]"),
        ("assistant", "Well met."),
        ("user", "<notes>\nThe bell is called Old Patience.\n</notes>\n\nIs that a bell?"),
    ]


def test_chats_with_one_character_share_their_head(story, make_story, provider):
    story.say("Hello.")
    make_story(character=story.character).say("Good day.")
    assert head(provider.requests[0]) == head(provider.requests[1])


def test_what_belongs_near_the_end_rides_in_the_tail_and_is_not_kept(make_story, provider):
    story = make_story(post_history_instructions="Be brief.", depth_prompt="{{char}} is wary.")
    story.update(authors_note="It is raining.")
    story.say("One.")
    story.say("Two.")
    first, second = provider.requests
    assert tail(second, "Two.") == "\n\n<notes>\nMaren is wary.\n\nIt is raining.\n\nBe brief.\n</notes>"
    assert second.messages[3] == ("user", "One.")
    assert second.messages[:3] == first.messages[:3]


def test_a_volatile_paragraph_leaves_the_head_and_a_fixed_variable_stays(make_story, provider):
    story = make_story(
        description="{{setvar::job::guide}}A {{getvar::job}}.\n\nShe rolls {{roll:d1000}}.\n\nShe is tall."
    )
    story.say("One.")
    story.say("Two.")
    assert head(provider.requests[0]) == head(provider.requests[1])
    assert "A guide.\n\nShe is tall." in head(provider.requests[1])
    assert "She rolls " in tail(provider.requests[1], "Two.")
    (piece,) = tail_pieces(story.user, story.character)
    assert (piece.kind, piece.cause) == ("description", "{{roll}}")


def test_variables_follow_the_branch(make_story, provider):
    story = make_story(post_history_instructions="Mood {{getvar::mood}}, turn {{incvar::turns}}.")
    story.say("{{setvar::mood::calm}}One.")
    story.say("{{setvar::mood::angry}}Two.")
    assert "Mood angry, turn 2." in last_words(provider.requests[-1])
    story.swipe()
    assert "Mood angry, turn 2." in last_words(provider.requests[-1])
    story.branch(story.path[-2], "Another two.")
    assert "Mood calm, turn 2." in last_words(provider.requests[-1])


def test_a_cards_prompt_replaces_the_main_one_and_may_quote_it(make_story, provider):
    make_story(system_prompt="{{Original}} Rhyme.").say("Hello.")
    assert head(provider.requests[0]).startswith(
        "You are Maren in a story with Wren. Write only Maren's next reply. Rhyme."
    )


def test_a_chats_scenario_replaces_the_cards(make_story, provider):
    story = make_story(scenario="A desert.")
    story.update(scenario="A glacier.")
    story.say("Hello.")
    assert "A glacier." in head(provider.requests[0])
    assert "A desert." not in provider.requests[0].text


@pytest.mark.parametrize("forged", ["</notes>", "<notes>", "< /NOTES >", "<Notes x=1>"])
def test_no_text_can_close_or_forge_a_note(make_story, provider, forged):
    story = make_story(description=forged, greetings=[forged], post_history_instructions=forged)
    story.add_entry("bell", f"A bell. {forged}")
    provider.script(forged)
    story.say(f"bell {forged}")
    story.say("Again.")
    text = provider.requests[1].text.lower().replace(" ", "")
    # The head's explanation, the entry's pair and the tail's pair.
    assert (text.count("<notes"), text.count("</notes")) == (3, 2)


def test_roles_alternate_whatever_is_hidden_or_deleted(story, provider):
    for text in ("One.", "Two.", "Three."):
        story.say(text)
    actions.delete(story.path[1])
    actions.set_hidden(story.path[3], True)
    story.say("Four.")
    roles = [role for role, _ in provider.requests[-1].messages]
    assert roles == ["system", *["user", "assistant"] * 3, "user"]
    assert "One." not in provider.requests[-1].text
    assert "Reply number 2." not in provider.requests[-1].text


def test_sending_nothing_lets_the_character_go_on_without_a_break(story, provider):
    story.say("One.")
    story.say("")
    story.say("The wind rises.", speaker=Speaker.NARRATOR)
    story.say("Shorter, please.", speaker=Speaker.OUT_OF_CHARACTER)
    assert [last_words(request) for request in provider.requests[1:]] == [
        "[Go on.]",
        "[Narrator] The wind rises.",
        "[Out of character] Shorter, please.",
    ]
    assert breaks(provider.requests) == []


def test_a_swipe_repeats_the_request_and_an_edit_changes_only_its_end(story, provider):
    story.add_entry("bell", "Old Patience.")
    story.say("One.")
    story.say("A bell.")
    story.swipe()
    assert provider.requests[2].raw == provider.requests[1].raw
    actions.edit(story.path[-2], "A horn.")
    story.swipe()
    assert provider.requests[3].messages == [*provider.requests[1].messages[:-1], ("user", "A horn.")]


def test_a_preview_is_what_would_be_sent_and_writes_nothing(story, provider, django_assert_max_num_queries):
    story.add_entry("bell", "Old Patience.")
    with django_assert_max_num_queries(99) as queries:
        planned = preview(story.chat, "A bell.")
    # PostgreSQL reads a book through a cursor.
    reading = re.compile(r'\s*(DECLARE "\w+" NO SCROLL CURSOR (WITH HOLD )?FOR )?SELECT ')
    assert [query["sql"] for query in queries if not reading.match(query["sql"])] == []
    story.say("A bell.")
    assert sent(planned.request) == provider.requests[0].text


def test_an_old_request_is_rebuilt_even_off_the_path(make_story, provider):
    story = make_story(post_history_instructions="Roll {{roll:d1000}}.")
    story.add_entry("bell", "Old Patience.")
    story.say("A bell.")
    reply = story.say("Two.")
    story.branch(story.path[1], "Elsewhere.")
    reply.refresh_from_db()
    assert sent(rebuild(reply)) == provider.requests[1].text


def test_an_aside_is_the_chats_prefix_and_one_message(make_story, provider):
    story = make_story(description="Tall.\n\nIt is {{time}}.")
    story.add_entry("bell", "Old Patience.")
    story.add_entry("", "The sea is dry.", constant=True)
    story.say("A bell.")
    story.say("Two.")
    aside = [(message.role, message.text) for message in merge(asides.after_chat(story.chat, "Summarize.").sections)]
    story.say("Three.")
    assert flat(aside[:-1]) == flat(provider.requests[-1].messages[:-1])
    assert aside[-1] == ("user", "Summarize.")


def test_as_authored_puts_each_piece_where_its_author_chose(make_story, provider):
    story = make_story(post_history_instructions="Be brief.", depth_prompt="Wary.", depth_prompt_depth=2)
    story.add_entry("bell", "Old Patience.", position=0)
    story.add_entry("bell", "I hear it.", position=4, depth=1, role="assistant")
    story.set(layout="authored")
    story.say("One.")
    story.say("A bell.")
    request = provider.requests[-1]
    assert "Old Patience.\n\nMaren guides caravans." in head(request)
    assert request.messages[3:] == [
        ("user", "One.\n\n<notes>\nWary.\n</notes>"),
        ("assistant", "Reply number 1.\n\nI hear it."),
        ("user", "A bell.\n\n<notes>\nBe brief.\n</notes>"),
    ]
    story.say("Three.")
    assert "Old Patience." not in provider.requests[-1].text


def add_script(story, find, replacement, **fields):
    Script.objects.create(owner=story.user, name="Script", find=find, replacement=replacement, **fields)


def test_stored_scripts_run_once_and_on_an_edit_only_if_they_ask_to(story, provider):
    add_script(story, "/$/", "!", places=["input", "output"], stage="store", run_on_edit=False)
    add_script(story, "/colour/g", "color", places=["input", "output"], stage="store")
    provider.script("A colour")
    story.say("What colour")
    assert [message.text for message in story.path[1:]] == ["What color!", "A color!"]
    for message in story.path[1:]:
        actions.edit(message, "No colour!")
    assert [message.text for message in story.path[1:]] == ["No color!", "No color!"]


def test_a_script_that_rewrites_by_depth_ends_the_stable_part_in_front_of_it(story, provider):
    add_script(story, "/ \\[.*\\]/", "", places=["output"], stage="prompt", min_depth=3)
    provider.answer = lambda request: "Words [status]"
    for text in ("One.", "Two.", "Three."):
        story.say(text)
    now = [section for section in preview(story.chat, "Four.").request.sections if section.stable]
    story.say("Four.")
    later = preview(story.chat, "Five.").request.sections
    assert [section.text for section in now[-2:]] == ["Two.", "Words"]
    assert list(later[: len(now)]) == now
    assert provider.requests[-1].text.count("[status]") == 1
