import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from chatapp.chats import tree
from chatapp.chats.actions import set_hidden
from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from chatapp.memories import actions as memories
from chatapp.memories.models import Story
from memory.models import Fact
from tests.memories.stories import Teller, held

CAT = "Sam has a cat called Miso."


@pytest.fixture
def teller(alice, provider, connection):
    return Teller(alice, provider)


@pytest.fixture
def chat(teller):
    return teller.bring(["Hello.", "My cat is called Miso."])


def upload(client, chat, content):
    file = SimpleUploadedFile("memories.json", content)
    return client.post(f"/memories/chats/{chat.pk}/", {"form": "import_form", "file": file})


def test_a_fact_is_added_found_edited_and_shown_as_text(alice_client, chat):
    page = f"/memories/stories/{chat.store_id}/"
    alice_client.post(page, {"text": "Sam's <b>Émile</b> sails.", "names": "船长, the Captain", "secret": "on"})
    memories.remember(chat, CAT)
    for words in ("émile SAILS", "captain", "船长"):
        found = alice_client.get(page, {"q": words}).text
        assert "&lt;b&gt;Émile" in found
        assert CAT not in found
    fact = Fact.objects.get(secret=True)
    assert alice_client.post(f"/memories/facts/{fact.pk}/edit/", {"text": " "}).status_code == 400
    alice_client.post(f"/memories/facts/{fact.pk}/edit/", {"text": "Sam rows."})
    assert held(chat) == [CAT, "Sam rows."]
    assert "2 facts" in alice_client.get("/memories/").text


def test_remembering_a_message_links_it_and_deleting_offers_to_hide_it(alice_client, chat):
    message = tree.leaf(chat)
    assert "Sam: My cat is called Miso." in alice_client.get(f"/memories/messages/{message.pk}/").text
    alice_client.post(f"/memories/messages/{message.pk}/", {"text": CAT})
    row = f"/memories/facts/{Fact.objects.get().pk}/"
    assert ">Source<" in alice_client.get(row).text
    assert "Hide the messages" in alice_client.post(row, {"do": "delete"}).text
    assert "Hide the messages" not in alice_client.post(row, {"do": "hide"}).text
    message.refresh_from_db()
    assert message.hidden


def test_a_hidden_message_can_be_remembered_too(alice_client, chat):
    message = tree.leaf(chat)
    set_hidden(message, True)
    alice_client.post(f"/memories/messages/{message.pk}/", {"text": CAT})
    assert held(chat) == [CAT]


def test_an_export_imports_into_another_story_once(teller, alice_client, chat):
    memories.remember(chat, CAT, names=["Miso"], pinned=True)
    memories.remember(chat, "小林有一个秘密。", secret=True)
    memories.change(memories.remember(chat, "Sam snores."), deleted=True)
    exported = alice_client.get(f"/memories/stories/{chat.store_id}/export/").getvalue()
    other = teller.bring(["Hello."])
    upload(alice_client, other, exported)
    upload(alice_client, other, exported)
    assert alice_client.get(f"/memories/stories/{other.store_id}/export/").getvalue() == exported
    assert other.store.facts.count() == 2


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{CAT}\r\n\r\n".encode(),
        CAT.encode("utf-16"),
        json.dumps([CAT, CAT]).encode(),
        json.dumps({"facts": [{"text": CAT, "date": None, "names": None, "pinned": "false", "x": 1}]}).encode(),
        json.dumps([{"text": CAT, "date": "2026-05-01T10:00:00Z"}]).encode("utf-8-sig"),
    ],
)
def test_files_import_as_people_save_them(alice_client, chat, content):
    upload(alice_client, chat, content)
    assert held(chat) == [CAT]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b'{"facts": [', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'```json\n{"facts": [{"text": "Sam spies.", "secret": true}]}\n```', "not valid JSON"),
        (b'{"name": "A card"}', "no list of facts"),
        (b"\x89PNG\r\n\x1a\n", "not text"),
        (json.dumps([CAT, {"text": "Fine.", "date": "soon"}]).encode(), "Fact 2 is not valid (date"),
        (json.dumps([CAT, "x" * 501]).encode(), "Fact 2 is not valid (text"),
        (json.dumps(["a\0b"]).encode(), "Fact 1 is not valid"),
        (json.dumps(["a\ud800b"]).encode(), "Fact 1 is not valid"),
    ],
    ids=range(9),
)
def test_a_bad_file_says_why_and_adds_nothing(alice_client, chat, content, why):
    assert why in upload(alice_client, chat, content).text
    assert held(chat) == []


def test_a_large_file_is_imported_by_a_job_with_progress(alice_client, chat):
    memories.remember(chat, CAT)
    listed = [{"text": f"Boat {n} is moored.", "date": "2026-05-01"} for n in range(2500)]
    page = upload(alice_client, chat, json.dumps([*listed, CAT, listed[0] | {"secret": True}]).encode()).url
    assert "<progress" in alice_client.get(page).text
    run_due()
    assert "Facts added: 2500. Already here: 2." in alice_client.get(page, follow=True).text
    assert Fact.objects.filter(date="2026-05-01").count() == 2500
    assert Fact.objects.get(secret=True).text == "Boat 0 is moored."
    assert "Boat" not in str(Job.objects.get().arguments)


def test_an_import_does_not_bring_a_deleted_fact_back(alice_client, chat):
    memories.change(memories.remember(chat, CAT), deleted=True)
    upload(alice_client, chat, CAT.encode())
    assert held(chat) == []


def test_an_imported_story_can_be_continued_in_new_chats_and_erased(teller, alice_client, chat):
    memories.remember(chat, CAT)
    assert held(teller.start()) == []
    alice_client.post(f"/memories/stories/{chat.store_id}/", {"form": "next_chat_form", "next_chat": "continue"})
    later = teller.start()
    assert held(later) == [CAT]
    alice_client.post(f"/memories/stories/{chat.store_id}/erase/")
    assert not Fact.objects.exists()
    assert held(chat) == held(later) == []
    assert chat.store_id == later.store_id == teller.start().store_id


def test_another_member_reaches_nothing(bob_client, chat):
    fact, story = memories.remember(chat, CAT), Story.objects.get()
    paths = [
        *(f"stories/{story.pk}/{rest}" for rest in ("", "export/", "erase/")),
        *(f"facts/{fact.pk}/{rest}" for rest in ("", "edit/")),
        *(f"chats/{chat.pk}/{rest}" for rest in ("", "notices/", "answer/", "summary/")),
        f"messages/{tree.leaf(chat).pk}/",
    ]
    assert {bob_client.post(f"/memories/{path}", {"do": "delete"}).status_code for path in paths} == {404}
    assert "Mara" not in bob_client.get("/memories/").text
