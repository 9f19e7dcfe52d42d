"""The command and the page."""

import json
import os

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from chatapp.moving.importing import import_lock
from chatapp.moving.tasks import remove_abandoned_uploads
from tests.moving.files import (
    HEADER,
    MESSAGES,
    PRESET,
    SCRIPT,
    backup,
    bring,
    card,
    jsonl,
    picture,
    world,
    write,
    zipped,
)

EVERY_KIND = {
    "chat": jsonl(HEADER, *MESSAGES),
    "card": picture(chara=card("Tobin", character_book={"entries": [{"keys": ["a"]}, {"keys": ["b"]}]})),
    "yaml": b"name: Wren\ncontext: A diver.\ngreeting: Hi.\n",
    "book": world("bell"),
    "novelai": picture(naidata={"lorebookVersion": 4, "entries": [{"keys": ["a"], "text": "A"}]}),
    "preset": PRESET,
    "script": SCRIPT,
    "personas": {"personas": {"mira.png": "Mira"}},
    "memories": {"format": "longtale-memories", "character": "Tobin", "facts": [{"text": "Mira rows."}]},
    "byaf": zipped(
        {
            "manifest.json": {"characters": ["c.json"], "scenarios": ["s.json"]},
            "c.json": {"name": "Ash"},
            "s.json": {
                "title": "Ashes",
                "firstMessages": [{"text": "Hi."}],
                "messages": [{"type": "human", "text": "Yo."}],
            },
        }
    ),
}


@pytest.fixture(autouse=True)
def data_folder(settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    monkeypatch.setattr("chatapp.site.preparing.collect_static", lambda: None)
    return settings.DATA_DIR


def upload(client, files, url="/import/"):
    return client.post(url, {"files": [SimpleUploadedFile(name, content) for name, content in files.items()]}).url


def test_a_dry_run_knows_every_kind_by_content_and_needs_no_database(tmp_path, capsys):
    call_command("import", *write(tmp_path, EVERY_KIND), "--dry-run", "--json")
    found = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert sorted((one["kind"], one["name"], one["entries"], one["messages"]) for one in found) == [
        *[("character", "Ash", 0, 0), ("character", "Tobin", 2, 0), ("character", "Wren", 0, 0)],
        *[("chat", "Ashes", 0, 2), ("chat", "chat", 0, 7), ("lorebook", "book", 1, 0), ("lorebook", "novelai", 1, 0)],
        *[("memories", "Tobin", 1, 0), ("persona", "Mira", 0, 0), ("preset", "preset", 0, 0), ("script", "Tide", 0, 0)],
    ]


def test_the_command_stores_every_kind_once(bob, tmp_path, capsys):
    paths = write(tmp_path, EVERY_KIND)
    call_command("import", *paths)
    call_command("import", *paths, "--user", "bob")
    assert [line for line in capsys.readouterr().out.splitlines() if line.startswith("11 ")] == [
        "11 imported.",
        "11 already here.",
    ]
    chat = bob.chats.get(title="chat")
    assert (chat.character.books.count(), chat.persona.name, chat.store.facts.count()) == (1, "Mira", 1)


@pytest.mark.parametrize(("arguments", "words"), [((), "several accounts"), (("--user", "eve"), "no account named")])
def test_the_command_does_not_guess_the_account(alice, bob, tmp_path, arguments, words):
    with pytest.raises(CommandError, match=words):
        call_command("import", *write(tmp_path, {"a": card("A")}), *arguments)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear diary", "not a card, lorebook"),
        (b'{"entries": {"0": ', "not valid JSON"),
        (b'{"entries": {"0": {"depth": "deep"}}}', "“depth”"),
        (b'{"name": "Alpaca", "input_sequence": "###"}', "text-completion"),
        (picture(), "holds no character card"),
        (zipped(backup())[:900], "damaged or cut off"),
        (zipped({"chats/a.jsonl": b"\n" * 40_000_000}), "zip bomb"),
        (jsonl(HEADER, "oops"), "Line 2"),
    ],
    ids=range(9),
)
def test_an_unusable_file_names_its_cause_and_fails_the_command(tmp_path, capsys, content, cause):
    with pytest.raises(CommandError):
        call_command("import", *write(tmp_path, {"bad": content, "good": card("A")}), "--dry-run", "--json")
    printed = capsys.readouterr()
    assert cause in printed.err
    assert ".." not in printed.err
    assert json.loads(printed.out)["name"] == "A"


def test_a_missing_file_is_named(tmp_path, capsys):
    with pytest.raises(CommandError):
        call_command("import", tmp_path / "gone.png", "--dry-run")
    assert "gone.png" in capsys.readouterr().err


def test_progress_only_rises_and_reaches_the_last_file(bob, tmp_path):
    seen = []
    bring(bob, tmp_path, {"backup.zip": zipped(backup())}, progress=lambda done, total: seen.append(done / total))
    assert seen == sorted(seen)
    assert 0.9 < seen[-1] <= 1


def test_the_page_imports_in_a_job_and_reports_to_its_owner_alone(bob, bob_client, alice_client, data_folder):
    url = upload(bob_client, {"backup.zip": zipped(backup()), "<b>.txt": b"?"})
    assert "<progress" in bob_client.get(url).text
    run_due()
    page = bob_client.get(url).text
    assert all(words in page for words in ("First crossing", "7 messages", "The Landing", "&lt;b&gt;.txt"))
    assert alice_client.get(url).status_code == 404
    assert list((data_folder / "imports").iterdir()) == []


def test_a_second_import_waits_for_the_first(bob, bob_client):
    upload(bob_client, {"a.jsonl": jsonl(*MESSAGES)})
    with import_lock(bob):
        run_due()
    assert (Job.objects.get().status, bob.chats.count()) == ("waiting", 0)


def test_an_upload_whose_job_failed_is_removed(bob_client, data_folder):
    for name in ("failed", "waiting"):
        upload(bob_client, {name: b"x"})
    Job.objects.filter(label="failed").update(status="failed")
    for folder in (data_folder / "imports").iterdir():
        os.utime(folder, (0, 0))
    remove_abandoned_uploads()
    assert [folder.name for folder in (data_folder / "imports").iterdir()] == [
        Job.objects.get(label="waiting").arguments["folder"]
    ]


def test_a_waiting_upload_goes_with_its_owner(bob, bob_client, alice_client, data_folder):
    for client in (bob_client, alice_client):
        upload(client, {"a": b"x"})
    bob.delete()
    assert [folder.name for folder in (data_folder / "imports").iterdir()] == [Job.objects.get().arguments["folder"]]
