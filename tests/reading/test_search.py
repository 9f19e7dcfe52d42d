import pytest
from django.core.management import call_command
from django.db import connection as database
from django.db import models

from chatapp.characters.models import Character
from chatapp.chats import actions, tree
from chatapp.chats.models import Message
from chatapp.reading.search import PAGE_SIZE, search

TEXTS = [
    "The *lanterns* were lit—all nine.",
    "She lit the lantern.",
    "她在茶馆等你，带着iPhone。",
    "馆里没有茶。",
    "彼女はラーメンが好きです",
    "그녀는 찻집에서 기다린다",
    "“Wren's key,” he said. <script>",
]


def chat_with(user, texts):
    chat = actions.start_chat(user, Character.objects.create(owner=user, name="Maren"), greeting=False)
    tree.add_history(chat, ([Message(speaker="character", text=text)] for text in texts))
    return chat


def found(user, query, **options):
    return [hit.message.text for hit in search(user, query, **options)]


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("LANTERN", [1, 0]),
        ("lit nine", [0]),
        ('"lit the"', [1]),
        ('"lanterns were"', [0]),
        ("茶", [3, 2]),
        ("茶馆", [2]),
        ("iphone 等你", [2]),
        ("ラーメン", [4]),
        ("찻집", [5]),
        ("wren's", [6]),
        ("key,", [6]),
        ("antern", []),
        ("lantern OR NOT (", []),
        ("\" * % _ \\ ' : & \0", []),
        ("a:b|c!d\\e'f", []),
    ],
)
def test_words_phrases_and_cjk_are_found_newest_first(alice, query, numbers):
    chat_with(alice, TEXTS)
    assert found(alice, query) == [TEXTS[number] for number in numbers]


def test_an_excerpt_marks_the_words_and_keeps_markup_as_text(alice):
    chat_with(alice, ["word " * 100 + "<b>key</b>"])
    assert search(alice, "key")[0].excerpt.endswith("word &lt;b&gt;<mark>key</mark>&lt;/b&gt;")


def test_only_ones_own_messages_are_searched_and_one_chat_can_be(alice, bob):
    first, _second = chat_with(alice, ["One key."]), chat_with(alice, ["Two keys."])
    chat_with(bob, ["Bob's key."])
    assert found(alice, "key") == ["Two keys.", "One key."]
    assert found(alice, "key", chat=first) == ["One key."]


def test_results_come_in_pages(alice):
    chat_with(alice, [f"Key {number}" for number in range(PAGE_SIZE + 2)])
    assert found(alice, "key", before=search(alice, "key")[-1].message.pk) == ["Key 1", "Key 0"]


def test_the_index_follows_replies_edits_and_deletions(story, provider):
    provider.script("A heron rises.")
    reply = story.say("Look.")
    assert found(story.user, "heron") == ["A heron rises."]
    actions.edit(reply, "A crane rises.")
    assert (found(story.user, "heron"), found(story.user, "crane")) == ([], ["A crane rises."])
    actions.delete(reply)
    assert found(story.user, "crane") == []
    actions.delete_chat(story.chat)
    assert found(story.user, "look") == []


def test_the_index_survives_a_migration_that_rebuilds_the_table(transactional_db, alice):
    old, new = Message._meta.get_field("name"), models.CharField(max_length=300, blank=True)
    new.set_attributes_from_name("name")
    new.model = Message
    with database.schema_editor() as editor:
        editor.alter_field(Message, old, new)
        editor.alter_field(Message, new, old)
    chat_with(alice, ["A key written by the migration."])
    call_command("migrate", verbosity=0)
    chat_with(alice, ["A later key."])
    assert len(found(alice, "key")) == 2
