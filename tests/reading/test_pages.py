import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from chatapp.chats import actions
from chatapp.connections.actions import add_connection
from chatapp.personas.models import Persona
from chatapp.presets.models import Script
from chatapp.reading.branches import other_ends
from lorebook.models import Book


def queries(client, url):
    with CaptureQueriesContext(database) as captured:
        assert client.get(url).status_code == 200
    return len(captured)


def test_pages_take_as_many_queries_for_much_as_for_little(make_story, alice_client):
    story = make_story()
    story.add_entry("bell", "It weighs nine tons.")
    story.say("The bell?")
    pages = [story.chat.get_absolute_url(), "/", "/search/?q=bell"]
    few = [queries(alice_client, url) for url in pages]
    for number in range(6):
        story.add_entry(f"key{number}", f"Entry {number}.")
        story.say(f"The bell and key{number}?")
        story.swipe()
        make_story()
    assert [queries(alice_client, url) for url in pages] == few
    assert few[0] <= 24


@pytest.mark.parametrize("name", ["chat", "branches", "lore", "settings", "shelve", "delete"])
def test_another_member_finds_no_such_chat(story, bob_client, name):
    ask = bob_client.post if name in ("shelve", "delete") else bob_client.get
    assert ask(reverse(f"reading:{name}", args=[story.chat_id])).status_code == 404


def test_following_a_link_to_another_branch_changes_nothing_until_asked(story, alice_client):
    first = story.say("Knock.")
    second = story.swipe()
    url = reverse("reading:message", args=[first.pk])
    assert "Switch to this branch" in alice_client.get(url).text
    assert story.last == second
    assert alice_client.post(url).url.endswith(f"?at={first.pk}")
    assert story.last == first


def test_branches_are_listed_by_their_ends_and_swipes_are_not(story):
    fork = story.say("Knock.")
    story.say("Enter.")
    end = story.swipe()
    assert list(other_ends(story.chat)) == []
    story.swipe(fork)
    assert list(other_ends(story.chat)) == [end]
    actions.select(end)
    actions.branch_from(end.parent)
    assert end in other_ends(story.chat)


def test_deleting_an_unprompted_reply_leaves_nothing_to_go_back_to(story, alice_client):
    actions.delete(story.say(""))
    assert "what followed</button>" not in alice_client.get(story.chat.get_absolute_url()).text


def test_a_warning_about_the_request_is_shown_with_its_reply(make_story, connection, alice_client):
    connection.note_context(2048)
    story = make_story(description="She guides caravans over the pass. " * 190)
    for _ in range(4):
        reply = story.say("Tell me more about the road. " * 8)
    assert reply.warnings
    assert reply.warnings[0][:20] in alice_client.get(story.chat.get_absolute_url()).text


def test_display_scripts_see_variables_and_depth_and_change_nothing_stored(story, alice_client):
    script = {"find": r"\[purse\]", "replacement": "{{getvar::coins}} coins", "places": ["output"], "max_depth": 0}
    Script.objects.create(owner=story.user, name="Purse", **script)
    for text in ("Count.", "{{setvar::coins::7}}Count again."):
        actions.edit(story.say(text), "You have [purse].")
    page = alice_client.get(story.chat.get_absolute_url()).text
    assert page.index("You have [purse].") < page.index("You have 7 coins.")
    assert story.last.text == "You have [purse]."


def test_a_chat_cannot_be_given_another_members_things(story, alice_client, bob):
    theirs = {
        "persona": Persona.objects.create(owner=bob, name="Bo").pk,
        "books": Book.objects.create(owner=bob, name="Private").pk,
        "connection": add_connection(bob, provider="custom", base_url="https://example.com/v1", model="m").pk,
    }
    response = alice_client.post(reverse("reading:settings", args=[story.chat_id]), {"authors_note_depth": 4, **theirs})
    assert set(response.context["form"].errors) == set(theirs)


def test_changing_the_persona_leaves_the_old_ones_memories_behind(story, alice_client):
    store, other = story.chat.store_id, Persona.objects.create(owner=story.user, name="Ash")
    alice_client.post(reverse("reading:settings", args=[story.chat_id]), {"authors_note_depth": 4, "persona": other.pk})
    assert story.chat.persona == other
    assert story.chat.store_id != store


def test_pinning_keeps_the_title_and_returns_only_to_this_site(story, alice_client):
    story.update(title="The Pass")
    url = reverse("reading:shelve", args=[story.chat_id])
    response = alice_client.post(url, {"pinned": "true", "back": "//example.com/"})
    assert (story.chat.title, story.chat.pinned, response.url) == ("The Pass", True, story.chat.get_absolute_url())


@pytest.mark.parametrize("number", ["x", "²", "9" * 40, "-1"])
def test_a_mangled_address_still_opens(story, alice_client, number):
    assert alice_client.get(story.chat.get_absolute_url(), {"at": number}).status_code == 200
    assert alice_client.get("/search/", {"q": "met", "before": number, "chat": number}).status_code == 200
    assert alice_client.get("/", {"page": number}).status_code == 200


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("Maren - 2025-01-02@17h17m54s489ms", "Maren - 2025-01-02"),
        ("Maren - 2023-5-21 @9h 07m 04s 21ms", "Maren - 2023-5-21"),
        ("Meet me @9h", "Meet me @9h"),
    ],
)
def test_a_title_is_shown_without_the_clock_reading_of_its_file_name(story, alice_client, title, shown):
    story.update(title=title)

    assert f">{shown}</a>" in alice_client.get("/").text
