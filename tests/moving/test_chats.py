import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.characters.models import Character
from chatapp.chats import actions, tree
from chatapp.chats.models import Chat, Message, Speaker
from chatapp.jobs.models import Interrupted, Job
from chatapp.jobs.queue import run_due
from chatapp.memories import summaries
from chatapp.moving.chat_export import as_jsonl, as_markdown
from chatapp.moving.models import Origin
from tests.moving.files import HEADER, MESSAGES, bring, card, jsonl, transcript
from tests.support.story_fixtures import Story

CHAT = {"First crossing.jsonl": jsonl(HEADER, *MESSAGES)}


@pytest.fixture
def chat(bob, tmp_path):
    bring(bob, tmp_path, CHAT | {"tobin.json": card("Tobin")})
    return bob.chats.get()


def test_a_chat_arrives_with_its_swipes_thinking_dates_and_note(chat):
    path = list(tree.path(chat))
    assert [(message.speaker, message.hidden) for message in path] == [
        *[("character", False), ("user", False), ("character", False), ("narrator", False)],
        *[("user", True), ("ooc", True), ("character", False)],
    ]
    assert [one.text for one in tree.siblings(path[0])] == ["Hello, Mira.", "Late, Mira."]
    assert [(one.text, one.thinking, one.on_path) for one in tree.siblings(path[2])] == [
        ("Soon.", "Be vague.", False),
        ("At dusk, edited.", "Be exact.", True),
        ("Never.", "", False),
    ]
    assert path[1].created == datetime(2024, 7, 12, 1, 31, 37, 123_000, UTC)
    assert (chat.title, chat.archived, chat.updated) == ("First crossing", False, datetime(2024, 7, 13, 9, tzinfo=UTC))
    assert (chat.authors_note, chat.authors_note_depth, chat.character.greetings) == ("Dusk.", 2, ["Hello."])
    assert chat.store.summaries.get().text == "They met at the ferry."


def test_importing_calls_no_model_and_the_story_goes_on_with_its_variables(make_story, alice, provider, tmp_path):
    own = make_story(name="Tobin", post_history_instructions="Purse: {{getvar::coppers}}.")
    bring(alice, tmp_path, CHAT)
    run_due()
    assert provider.requests == []
    story = Story(alice, own.character)
    story.chat_id = alice.chats.get(title="First crossing").pk
    assert story.chat.store != own.chat.store
    story.say("Row on.")
    sent = provider.requests[-1].text
    assert all(words in sent for words in ("At dusk, edited.", "A bell rings.", "Dusk.", "Purse: 5."))
    assert not any(words in sent for words in ("Soon.", "My hat", "The hat"))


def test_importing_again_makes_no_copy_even_after_the_chat_has_gone_on(chat, bob, tmp_path):
    tree.append(chat, tree.end(chat), speaker=Speaker.USER, text="More.")
    (line,) = bring(bob, tmp_path, {"renamed.jsonl": CHAT["First crossing.jsonl"]})
    assert (line.outcome, bob.chats.count(), tree.leaf(chat).text) == ("known", 1, "More.")


def test_a_deleted_chat_can_be_imported_again(chat, bob, tmp_path):
    actions.delete_chat(chat)
    assert bring(bob, tmp_path, CHAT)[0].outcome == "imported"


def test_a_bad_line_is_reported_by_number_and_no_existing_chat_changes(chat, bob, tmp_path):
    before = transcript(chat)
    (line,) = bring(bob, tmp_path, {"First crossing.jsonl": jsonl(HEADER, MESSAGES[0], '{"mes": "cut', MESSAGES[1])})
    assert (line.errors, line.messages) == (["Line 3 was left out: it is not valid JSON."], 2)
    assert transcript(chat) == before


def test_a_chat_finds_its_character_by_name_but_never_another_users(alice, bob, tmp_path):
    Character.objects.create(owner=alice, name="Tobin")
    (line,) = bring(bob, tmp_path, CHAT)
    assert bob.chats.get().character.owner == bob
    assert any("No character is named Tobin" in remark for remark in line.remarks)


def test_a_chat_can_be_given_to_a_chosen_character(bob, tmp_path):
    wren = Character.objects.create(owner=bob, name="Wren")
    bring(bob, tmp_path, CHAT, character=wren)
    assert bob.chats.get().character == wren


def test_an_authors_note_that_was_off_is_not_switched_on(bob, tmp_path):
    (line,) = bring(bob, tmp_path, {"a.jsonl": jsonl({"chat_metadata": {"note_prompt": "N", "note_interval": 0}})})
    assert bob.chats.get().authors_note == ""
    assert "switched off" in line.remarks[0]


def test_an_interrupted_import_leaves_no_half_of_a_chat(bob, tmp_path):
    def stop(done, total):
        if Message.objects.exists():
            raise Interrupted

    with pytest.raises(Interrupted):
        bring(bob, tmp_path, {"long.jsonl": jsonl(*[MESSAGES[1]] * 2100)}, progress=stop)
    assert not Chat.objects.exists()


def test_the_half_that_a_crash_left_is_replaced(chat, bob, tmp_path):
    Origin.objects.update(complete=False)
    assert bring(bob, tmp_path, CHAT)[0].outcome == "imported"
    assert tree.path(bob.chats.get()).count() == len(MESSAGES)


def test_messages_are_inserted_in_bulk(bob, tmp_path, django_assert_max_num_queries):
    with django_assert_max_num_queries(80):
        bring(bob, tmp_path, {"long.jsonl": jsonl(*MESSAGES[:2] * 500)})
    assert (Message.objects.count(), Job.objects.count()) == (1500, 0)


def test_an_imported_chat_survives_export_and_import(chat, alice, bob_client, tmp_path):
    exported = b"".join(bob_client.get(f"/chats/{chat.pk}/export/?format=jsonl"))
    bring(alice, tmp_path, {"x.jsonl": exported})
    copy = alice.chats.get()
    assert transcript(copy) == transcript(chat)
    assert (copy.title, copy.authors_note) == (chat.title, chat.authors_note)
    lines = [json.loads(line) for line in b"".join(as_jsonl(copy)).splitlines()]
    assert (lines[0]["chat_metadata"]["variables"], lines[3]["extra"]["model"]) == ({"coppers": "5"}, "some-model")


def test_a_chat_played_here_survives_export_and_import(story, bob, tmp_path):
    story.say("One.")
    first = story.last
    story.swipe()
    actions.select(first)
    story.say("")
    story.say("Rain falls.", speaker=Speaker.NARRATOR)
    actions.set_hidden(story.last, True)
    story.say("Slower, please.", speaker=Speaker.OUT_OF_CHARACTER)
    story.branch(story.path[-2], "Faster, please.")
    actions.delete(story.path[1])
    exported = b"".join(as_jsonl(story.chat))
    bring(bob, tmp_path, {"x.jsonl": exported})
    assert transcript(bob.chats.get()) == transcript(story.chat)
    assert b'"One."' not in exported


def test_an_export_has_the_summary_as_it_stands_today(chat, alice, tmp_path):
    summaries.write(chat, "They met on the bridge.")
    bring(alice, tmp_path, {"x.jsonl": b"".join(as_jsonl(chat))})
    assert summaries.latest(alice.chats.get()).text == "They met on the bridge."
    summaries.delete(chat)
    assert b"They met" not in b"".join(as_jsonl(chat))


def test_markdown_is_the_story_as_shown(chat):
    text = b"".join(as_markdown(chat)).decode()
    assert text.startswith("# First crossing\n\n2024-07-12\n\n## Tobin\n\nHello, Mira.\n\n## Mira\n\nWhen?\n")
    assert "## Narrator\n\nA bell rings.\n\n## Mira (hidden)" in text
    assert "Soon." not in text


def test_only_its_owner_exports_a_chat(chat, alice_client, bob_client):
    url = f"/chats/{chat.pk}/export/?format=markdown"
    assert (alice_client.get(url).status_code, bob_client.get(url).status_code) == (404, 200)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1{}\0\ud800\r\n长", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["message", "extra", "type", "reasoning", "memory", "title", "books"]), inner)
    ),
    max_leaves=5,
)
METADATA = [*HEADER["chat_metadata"], "longtale", "timedWorldInfo", "scenario", "note_interval"]
LINES = st.fixed_dictionaries(
    {"mes": ANYTHING}, optional=dict.fromkeys([*sorted(MESSAGES[2].keys() - {"mes"}), "is_user", "is_system"], ANYTHING)
)


@settings(max_examples=60)
@given(metadata=st.dictionaries(st.sampled_from(METADATA), ANYTHING), lines=st.lists(LINES, max_size=3))
def test_whatever_the_fields_hold_a_chat_is_stored_or_refused_and_then_survives_export(
    alice, bob, tmp_path, metadata, lines
):
    Chat.objects.all().delete()
    (line,) = bring(bob, tmp_path, {"a.jsonl": jsonl(*map(json.dumps, [{"chat_metadata": metadata}, *lines]))})
    assert line.messages == len(lines) or line.errors
    if chat := bob.chats.first():
        bring(alice, tmp_path, {"b.jsonl": b"".join(as_jsonl(chat))})
        assert transcript(alice.chats.get()) == transcript(chat)
