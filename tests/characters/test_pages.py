import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from chatapp.characters.access import choices_for
from chatapp.characters.actions import add_starters, choose, delete_character
from chatapp.characters.document import FIELDS
from chatapp.characters.models import Character
from chatapp.characters.sharing import hand_over_all, set_shared
from chatapp.chats.actions import start_chat
from chatapp.chats.models import Chat
from chatapp.memories.actions import remember
from chatapp.personas.models import Persona
from chatapp.presets.models import Preset
from lorebook.models import Book
from memory.models import Fact
from tests.characters.samples import as_byaf, card, picture, upload
from tests.support.story_fixtures import Story

GALLERY = "/characters/"


def url(name, character, *more):
    return reverse(f"characters:{name}", args=[character.pk, *more])


def shown(client, **query):
    return [character.name for character in client.get(GALLERY, query).context["page"]]


def typed(character, **changes):
    values = {name: getattr(character, name) for name in FIELDS} | {"tags": ", ".join(character.tags)} | changes
    return {name: value.replace("\n", "\r\n") if isinstance(value, str) else value for name, value in values.items()}


def test_the_gallery_finds_by_words_tags_and_favourites(alice, bob, alice_client):
    Character.objects.create(owner=bob, name="Émile's secret twin")
    Character.objects.create(owner=alice, name="阿灯", tags=["sea shanty"], creator_notes="<b>100%</b> 守灯塔的人")
    emile = Character.objects.create(owner=alice, name="Émile", tags=["Sea", "night"])
    Character.objects.create(owner=alice, name="bram", tags=["sea"])
    alice_client.post(url("favourite", emile), {"on": "1"})
    assert shown(alice_client, q="éMILE") == shown(alice_client, favourites="1") == ["Émile"]
    assert shown(alice_client, q="灯塔 sea") == shown(alice_client, q="%") == ["阿灯"]
    assert shown(alice_client, tag="SEA", order="name") == ["bram", "Émile"]
    assert shown(alice_client, tag=["sea", "night"], q="\0") == ["Émile"]
    assert alice_client.get(GALLERY).context["tags"][0][1] == 2
    start_chat(alice, emile)
    assert shown(alice_client) == ["Émile", "bram", "阿灯"]


def test_the_gallery_costs_the_same_queries_at_any_size(alice, alice_client, odile):
    def queries():
        with CaptureQueriesContext(database) as captured:
            alice_client.get(GALLERY)
        return len(captured)

    few = queries()
    Character.objects.bulk_create(Character(owner=alice, name=f"N{n}", picture="x", tags=[str(n)]) for n in range(120))
    assert queries() <= few <= 6


def test_a_character_is_written_with_a_picture_which_can_be_replaced(
    alice_client, pictures, django_capture_on_commit_callbacks
):
    values = typed(Character(), name="Wren", tags="a，b, A", greetings=["Hi.\r\nSit.", " "])
    alice_client.post(reverse("characters:new"), values | {"upload": upload(picture("GIF"))})
    wren = Character.objects.get()
    assert (wren.tags, wren.greetings) == (["a", "b"], ["Hi.\nSit."])
    with django_capture_on_commit_callbacks(execute=True):
        alice_client.post(url("edit", wren), typed(wren, greetings=[]) | {"upload": upload(picture())})
    assert alice_client.get(wren.thumbnail_url).status_code == 404
    wren.refresh_from_db()
    response = alice_client.get(wren.thumbnail_url)
    assert (response["Content-Type"], response["Cache-Control"]) == (
        "image/webp",
        "private, max-age=31536000, immutable",
    )
    assert (len(list(pictures.iterdir())), wren.greetings) == (2, [])


def test_saving_the_form_untouched_changes_nothing(alice_client, odile):
    odile.tags = ["bees, mostly"]
    odile.save()
    before = Character.objects.values().get()
    assert alice_client.post(url("edit", odile), typed(odile)).status_code == 302
    assert Character.objects.values().get() == before


def test_a_bad_picture_keeps_what_was_typed(alice_client, odile):
    values = typed(odile, description="A long evening's work.") | {"upload": upload(b"<svg onload=x>")}
    page = alice_client.post(url("edit", odile), values).text
    assert "The picture is damaged" in page and "A long evening&#x27;s work." in page
    assert Character.objects.get().description == odile.description


def test_one_bad_file_stops_no_other(alice_client):
    files = [upload(picture(), "holiday.png"), upload(card(name="<i>Odile</i>"))]
    page = alice_client.post(reverse("characters:import"), {"files": files}, follow=True).text
    assert "“holiday.png” was not imported. The picture holds no character card." in page
    assert "<h1>&lt;i&gt;Odile&lt;/i&gt;</h1>" in page


def test_a_byaf_brings_its_chat_once(alice_client):
    for _ in range(2):
        alice_client.post(reverse("characters:import"), {"files": upload(as_byaf())})
    texts = Chat.objects.get().messages.filter(on_path=True).order_by("depth").values_list("text", flat=True)
    assert list(texts) == ["Mind the hives.", "Hello.", "Hum."]


def test_choices_are_ones_own(alice, bob, alice_client, odile):
    mine, theirs = (Persona.objects.create(owner=owner, name="Mara") for owner in (alice, bob))
    assert alice_client.post(url("detail", odile), {"persona": theirs.pk}).status_code == 400
    alice_client.post(url("detail", odile), {"persona": mine.pk, "setting-lore_depth": "5"})
    assert (start_chat(alice, odile).persona, choices_for(alice, odile).overrides) == (mine, {"lore_depth": 5})


def test_books_attach_and_detach(alice, bob, alice_client, odile):
    own, mine, theirs = odile.books.get(), *(Book.objects.create(owner=one, name="B") for one in (alice, bob))
    assert alice_client.post(url("books", odile), {"attach": theirs.pk}).status_code == 404
    alice_client.post(url("books", odile), {"attach": mine.pk})
    alice_client.post(url("books", odile), {"detach": own.pk})
    assert odile.books.get() == mine


def test_the_page_says_what_is_paid_on_every_turn(alice, alice_client, odile):
    assert alice_client.get(url("detail", odile)).context["overhead"].lines == []
    odile.description, odile.post_history_instructions = "Bees.\n\nIt is {{weekday}} now.", "Be brief."
    odile.save()
    odile.scripts.update(stage="prompt", min_depth=3)
    choose(alice, odile, scripts_allowed=True, preset=Preset.objects.create(owner=alice, name="P"))
    overhead = alice_client.get(url("detail", odile)).context["overhead"]
    assert [line[:2] for line in overhead.lines] == [
        ("Description", "It changes, because of {{weekday}}."),
        ("Instructions after the history", "It is placed after the history, or at a depth in it."),
        ("Script: Plain dashes", "It rewrites by depth, so the newest 3 messages are read again."),
    ]
    assert 6 <= overhead.tokens <= 12


def test_runaway_macros_are_named_on_the_page(alice_client, odile):
    Character.objects.update(description="{{reverse:" * 99 + "}}" * 99)
    assert "Macros are nested more than" in alice_client.get(url("detail", odile)).text


def test_sharing_lets_members_read_but_not_change(alice_client, bob_client, odile):
    readable = [url("detail", odile), url("export", odile, "png"), odile.thumbnail_url]
    assert {bob_client.get(path).status_code for path in readable} == {404}
    alice_client.post(url("share", odile), {"on": "1"})
    assert {bob_client.get(path).status_code for path in readable} == {200}
    changes = [url(name, odile) for name in ("edit", "delete", "share", "books")]
    changes += [odile.scripts.get().get_absolute_url(), f"{reverse('presets:new_script')}?character={odile.pk}"]
    assert {bob_client.post(path).status_code for path in changes} == {404}


def test_a_member_cannot_share(bob, bob_client):
    character = Character.objects.create(owner=bob, name="Mine")
    assert bob_client.post(url("share", character), {"on": "1"}).status_code == 403


@pytest.mark.parametrize("ending", ["share", "delete", "account"])
def test_a_members_story_outlives_the_sharing(
    alice, bob, alice_client, bob_client, odile, ending, django_capture_on_commit_callbacks
):
    set_shared(odile, True)
    choose(bob, odile, favourite=True)
    chat = start_chat(bob, odile)
    remember(chat, "Bob fears wasps.")
    with django_capture_on_commit_callbacks(execute=True):
        if ending == "account":
            hand_over_all(alice)
            alice.delete()
        else:
            alice_client.post(url(ending, odile), {"with_books": "on"})
    theirs = Chat.objects.get().character
    assert (theirs.owner, theirs.shared, theirs.description) == (bob, False, odile.description)
    assert (theirs.books.get().owner, theirs.books.get().entries.count(), theirs.scripts.get().owner) == (bob, 2, bob)
    assert (theirs.stories.count(), Fact.objects.get().text) == (1, "Bob fears wasps.")
    assert choices_for(bob, theirs).favourite
    assert bob_client.get(theirs.thumbnail_url).status_code == 200
    assert bob_client.get(url("detail", odile)).status_code == 404


@pytest.mark.parametrize("with_books", [False, True])
def test_deleting_takes_just_what_it_says(
    alice, alice_client, odile, pictures, with_books, django_capture_on_commit_callbacks
):
    remember(start_chat(alice, odile), "Alice likes honey.")
    other = Character.objects.create(owner=alice, name="Other")
    of_both, of_a_chat = (odile.books.create(owner=alice, name=name) for name in ("Both", "Chat"))
    other.books.add(of_both)
    start_chat(alice, other).books.add(of_a_chat)
    warning = alice_client.get(url("delete", odile)).context
    assert (warning["chats"], warning["facts"], [book.name for book in warning["books"]]) == (1, 1, ["Orchard"])
    with django_capture_on_commit_callbacks(execute=True):
        alice_client.post(url("delete", odile), {"with_books": "on"} if with_books else {})
    assert (Chat.objects.get().character, Fact.objects.count(), list(pictures.iterdir())) == (other, 0, [])
    assert Book.objects.count() == (2 if with_books else 3)


def test_a_members_chat_goes_on_with_its_lore_after_a_deletion(make_story, bob, connection, provider, odile):
    connection.shared = True
    connection.save()
    set_shared(odile, True)
    story = Story(bob, odile)
    story.say("Show me the queen.")
    delete_character(odile, with_books=True)
    story.say("The queen again, please.")
    sent = provider.requests[-1].text
    assert (sent.count("The queen is old."), "Show me the queen." in sent) == (1, True)


def test_the_starters_lore_arrives_in_both_languages(make_story, alice, provider):
    chinese, english = add_starters(alice)
    for character, line, lore in ((chinese, "那只白鹭是谁？", "雪客"), (english, "Who is the conductor?", "Mr Pell")):
        Story(alice, character).say(line)
        assert lore in provider.requests[-1].body["messages"][-1]["content"]
