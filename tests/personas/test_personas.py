from django.urls import reverse

from chatapp.characters.models import Character
from chatapp.chats.actions import start_chat
from chatapp.personas.access import default_persona
from chatapp.personas.actions import import_persona
from chatapp.personas.files import read_personas
from chatapp.personas.models import Persona
from lorebook.models import Book
from tests.characters.samples import picture, upload

BACKUP = {
    "personas": {"mara.png": "Mara", "../ming.png": "阿明", "ghost.png": "Ghost", "bare.png": "Bare"},
    "persona_descriptions": {
        "mara.png": {"description": "A surveyor.\r\nTall.", "position": 0, "depth": 2, "title": "Work"},
        "../ming.png": {"description": "茶商。", "position": "4", "depth": "3", "lorebook": "Marsh"},
        "ghost.png": {"description": "Not for the model.", "position": 9},
    },
    "default_persona": "mara.png",
}
COLUMNS = ("name", "title", "description", "notes", "depth", "is_default")
EXPECTED = [
    ("Mara", "Work", "A surveyor.\nTall.", "", None, True),
    ("阿明", "", "茶商。", "", 3, False),
    ("Ghost", "", "", "Not for the model.", None, False),
    ("Bare", "", "", "", None, False),
]


def bring(client, backup):
    return client.post(reverse("personas:import"), {"files": upload(backup)}, follow=True).text


def test_a_backup_imports_once_with_its_default_depth_and_book(alice, alice_client):
    book = Book.objects.create(owner=alice, name="Marsh")
    assert "kept as a note" in bring(alice_client, BACKUP)
    assert "no copy was made" in bring(alice_client, BACKUP)
    assert list(alice.personas.order_by("pk").values_list(*COLUMNS)) == EXPECTED
    assert book.personas.get().name == "阿明"


def test_a_backup_of_ours_imports_again(alice_client, bob, bob_client):
    bring(alice_client, BACKUP)
    bring(bob_client, alice_client.get(reverse("personas:export")).content)
    assert set(bob.personas.values_list(*COLUMNS)) == set(EXPECTED)


def test_an_import_keeps_a_written_default_and_reports_a_missing_book(alice, alice_client):
    mine = Persona.objects.create(owner=alice, name="Me", description="Myself.", is_default=True)
    assert "“Marsh”, which is not here" in bring(alice_client, BACKUP)
    assert default_persona(alice) == mine


def test_a_later_import_supplies_the_picture(alice):
    parsed = read_personas(BACKUP)[0]
    first, _ = import_persona(alice, parsed)
    again, created = import_persona(alice, parsed, picture=picture())
    assert (again, created, bool(again.picture)) == (first, False, True)


def test_another_kind_of_file_is_refused(alice_client):
    assert "not a backup of personas" in bring(alice_client, [1])


def test_there_is_one_default_and_new_chats_take_it(alice, alice_client):
    for name in ("First", "Second"):
        alice_client.post(reverse("personas:new"), {"name": name, "is_default": "on"})
    assert alice.personas.get(is_default=True).name == "Second"
    alice_client.post(reverse("personas:default", args=[alice.personas.get(name="First").pk]))
    assert start_chat(alice, Character.objects.create(owner=alice, name="Odile")).persona.name == "First"


def test_a_persona_and_its_picture_are_private(alice_client, bob, bob_client):
    bob_client.post(reverse("personas:new"), {"name": "Mara", "upload": upload(picture("WEBP"))})
    persona = bob.personas.get()
    for path in (persona.get_absolute_url(), persona.picture_url):
        assert (bob_client.get(path).status_code, alice_client.get(path).status_code) == (200, 404)


def test_chats_outlive_their_persona(alice, alice_client):
    persona = Persona.objects.create(owner=alice, name="Mara")
    chat = start_chat(alice, Character.objects.create(owner=alice, name="Odile"), persona=persona)
    alice_client.post(reverse("personas:delete", args=[persona.pk]))
    chat.refresh_from_db()
    assert (chat.persona, alice.personas.count()) == (None, 0)
