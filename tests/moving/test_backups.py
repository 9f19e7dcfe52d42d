import io
import zipfile

import pytest
from django.apps import apps

from chatapp.connections.actions import add_connection
from chatapp.memories import actions as memory_actions
from chatapp.moving.account_export import account_zip
from chatapp.moving.importing import import_paths
from lorebook.models import Entry
from tests.moving.files import SECRET, backup, bring, card, transcript, write, zipped


def everything():
    return {model._meta.label: list(model.objects.order_by("pk").values()) for model in apps.get_models(True)}


def names(books):
    return sorted(books.values_list("name", flat=True))


def check_arrival(user):
    chat = user.chats.get()
    tobin, mira = chat.character, user.personas.get()
    assert (user.characters.count(), tobin.tags, names(tobin.books)) == (2, ["Sea"], ["Marsh", "Tides"])
    assert (names(user.own_books), names(user.books)) == (["Everywhere", "Marsh", "Tides"], ["Everywhere"])
    assert (names(chat.books), names(mira.books), chat.persona) == (["Tides"], ["Tides"], mira)
    assert mira.is_default
    assert mira.picture
    assert tobin.choices.get().scripts_allowed
    assert list(user.presets.values_list("name", "is_default")) == [("Ferry", True)]
    assert (user.scripts.filter(character=None).count(), tobin.scripts.count()) == (1, 1)
    entry = Entry.objects.get(book__owner=user, book__name="Marsh")
    assert (entry.filter_names, entry.filter_tags) == (["Tobin"], ["Sea"])
    user.refresh_from_db()
    assert (user.overrides, user.global_variables) == (
        {"lore_depth": 5, "lore_book_order": "user"},
        {"season": "spring"},
    )


@pytest.mark.parametrize("prefix", ["", "SillyTavern/data/default-user/"])
def test_a_backup_arrives_with_all_its_links(bob, tmp_path, prefix):
    lines = bring(bob, tmp_path, {"backup.zip": zipped(backup(), prefix)})
    assert not any(line.errors for line in lines)
    check_arrival(bob)


def test_so_does_a_data_folder(bob, tmp_path):
    write(tmp_path / "data" / "default-user", backup())
    import_paths(bob, [(tmp_path / "data", "data")])
    check_arrival(bob)


def test_the_report_says_what_was_skipped_and_why(bob, tmp_path):
    lines = bring(bob, tmp_path, {"backup.zip": zipped(backup())})
    skipped = {line.name.split(" (")[0]: line.remarks[0] for line in lines if line.outcome == "skipped"}
    assert skipped.keys() == {
        *(
            "groups/1.json",
            "group chats/1.jsonl",
            "backups/",
            "characters/",
            "themes/",
            "secrets.json",
            "Other settings",
        )
    }
    assert "The Landing" in skipped["groups/1.json"]
    assert "lore_budget" in next(line for line in lines if line.kind == "settings").remarks[0]


def test_no_secret_is_stored_or_reported(bob, tmp_path):
    lines = bring(bob, tmp_path, {"backup.zip": zipped(backup())})
    assert SECRET not in repr((everything(), lines))


def test_a_second_import_makes_no_copies_and_undoes_no_choice(bob, tmp_path):
    files = {"backup.zip": zipped(backup())}
    bring(bob, tmp_path, files)
    bob.overrides = {}
    bob.save()
    bob.books.clear()
    bob.presets.update(is_default=False)
    bob.character_choices.update(scripts_allowed=False)
    bob.chats.get().character.books.clear()
    before = everything()
    assert {line.outcome for line in bring(bob, tmp_path, files)} == {"known", "skipped"}
    assert everything() == before


def test_the_users_own_settings_are_kept(bob, tmp_path):
    bob.overrides = {"lore_depth": 9}
    bob.save()
    bring(bob, tmp_path, {"backup.zip": zipped(backup())})
    assert bob.overrides["lore_depth"] == 9


def test_unsaved_changes_to_the_preset_in_use_arrive_too(bob, tmp_path):
    files = backup()
    files["settings.json"]["oai_settings"]["temperature"] = 1.3
    bring(bob, tmp_path, {"backup.zip": zipped(files)})
    assert dict(bob.presets.values_list("name", "is_default")) == {"Ferry": False, "Ferry (as last used)": True}


def test_one_damaged_file_does_not_stop_the_rest(bob, tmp_path):
    damaged = {"characters/broken.png": b"\x89PNG\r\n\x1a\nxx", "worlds/Broken.json": b"{", "chats/x/y.jsonl": b"?"}
    lines = bring(bob, tmp_path, {"backup.zip": zipped(backup() | damaged)})
    assert {line.file for line in lines if line.errors} == damaged.keys()
    check_arrival(bob)


def test_a_folder_with_several_users_is_refused(bob, tmp_path):
    (line,) = bring(
        bob, tmp_path, {"all.zip": zipped({f"{who}/{name}": one for who in "ab" for name, one in backup().items()})}
    )
    assert "several users" in line.errors[0]
    assert not bob.characters.exists()


def test_a_zip_of_loose_cards_is_imported_but_not_a_zip_inside_it(bob, tmp_path):
    files = {
        "a.json": card("A"),
        "more/b.json": card("B"),
        "__MACOSX/._a.json": b"x",
        "inner.zip": zipped({"c.json": card("C")}),
    }
    lines = bring(bob, tmp_path, {"cards.zip": zipped(files)})
    assert {line.name: line.outcome for line in lines} == {"A": "imported", "B": "imported", "inner.zip": "failed"}


def test_all_that_a_user_owns_can_be_downloaded_and_imported_elsewhere(alice, bob, bob_client, tmp_path):
    bring(bob, tmp_path, {"backup.zip": zipped(backup())})
    memory_actions.remember(bob.chats.get(), "Mira lost her hat.")
    bring(alice, tmp_path, {"export.zip": b"".join(bob_client.get("/export/"))})
    check_arrival(alice)
    assert transcript(alice.chats.get()) == transcript(bob.chats.get())
    assert alice.chats.get().store.facts.get().text == "Mira lost her hat."


def test_the_download_holds_no_key_and_nothing_of_other_users(alice, bob, tmp_path):
    bring(bob, tmp_path, {"backup.zip": zipped(backup())})
    bring(alice, tmp_path, {"a.json": card("../../Evil"), "b.json": card("../../evil")})
    connection = add_connection(
        alice, provider="custom", base_url=f"https://models.example/{SECRET}", model="m", key=SECRET
    )
    with zipfile.ZipFile(io.BytesIO(b"".join(account_zip(alice)))) as archive:
        content = b"".join(archive.read(name) + name.encode() for name in archive.namelist())
        assert [name.count("/") for name in archive.namelist() if name.endswith(".png")] == [1, 1]
    assert b"models.example" in content
    assert not any(
        word.encode() in content for word in (SECRET, connection.sealed_key, alice.password, "Tobin", "Mira")
    )
