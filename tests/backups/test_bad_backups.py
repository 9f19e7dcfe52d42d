"""Each is refused in words, and leaves the site as empty as it was."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from chatapp.accounts.models import User
from chatapp.backups.saving import save_backup
from chatapp.characters.models import Character
from tests.backups.contents import MANIFEST, members_of, write_zip

USERS, CHARACTERS = "tables/accounts.user.jsonl", "tables/characters.character.jsonl"
PICTURE = "pictures/0123456789abcdef01234567-full.webp"


@pytest.fixture
def good(transactional_db, alice, settings, tmp_path):
    """The members of a sound backup, and a site that has been emptied since."""
    settings.DATA_DIR, real = tmp_path / "data", settings.DATA_DIR
    settings.MEDIA_ROOT = settings.DATA_DIR / "pictures"
    settings.MEDIA_ROOT.mkdir(parents=True)
    (settings.DATA_DIR / "secrets.json").write_bytes((real / "secrets.json").read_bytes())
    (settings.DATA_DIR / PICTURE).write_bytes(b"pixels")
    Character.objects.create(owner=alice, name="Maren")
    save_backup(tmp_path / "good.zip")
    alice.delete()
    (settings.DATA_DIR / PICTURE).unlink()
    (settings.DATA_DIR / "secrets.json").write_text("the new site's")
    return members_of(tmp_path / "good.zip")


def with_manifest(members, change):
    manifest = json.loads(members[MANIFEST])
    change(manifest)
    return members | {MANIFEST: json.dumps(manifest)}


def without(members, name):
    return {key: content for key, content in members.items() if key != name}


def damaged(good):
    no_users = with_manifest(good, lambda m: m["tables"]["accounts.user"].update(rows=0)) | {USERS: b""}
    odd_column = with_manifest(good, lambda m: m["tables"]["accounts.user"]["columns"].append('x") --'))
    yield "longtale import", {"card.json": "{}"}
    yield "newer release", with_manifest(good, lambda m: m.update(format=2, tables=None))
    yield (
        "no migration chats.9999_later",
        with_manifest(good, lambda m: m["migrations"].append(["chats", "9999_later"])),
    )
    yield "0 of its 1 pictures", without(good, PICTURE)
    yield "0 of its 1 rows", good | {CHARACTERS: b""}
    yield "cut-off row", good | {CHARACTERS: good[CHARACTERS][:-9]}
    yield "database refused", no_users
    yield "damaged", odd_column
    yield "damaged", without(good, CHARACTERS)
    yield "damaged", good | {CHARACTERS: b"7\n"}
    yield "damaged", good | {"secrets.json": "{}"}
    yield "damaged", good | {MANIFEST: "[]"}
    for name in ("../secrets.json", "../../0123456789abcdef-full.webp", "a\\0123456789abcdef-full.webp", "page.html"):
        yield "never gives", without(good, PICTURE) | {f"pictures/{name}": "x"}


def test_a_damaged_or_foreign_zip_restores_nothing(good, settings, tmp_path):
    for words, members in damaged(good):
        with pytest.raises(CommandError, match=words):
            call_command("restore", write_zip(tmp_path / "bad.zip", members))
        files = {path.name for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"}
        assert files == {"good.zip", "bad.zip", "secrets.json"} and not User.objects.exists(), words
        assert (settings.DATA_DIR / "secrets.json").read_text() == "the new site's"

    # Members that a backup does not have are never read.
    call_command("restore", write_zip(tmp_path / "bad.zip", good | {"../stray": "x"}), stdout=StringIO())
    assert Character.objects.get().owner.username == "alice" and not list(tmp_path.rglob("stray"))
    assert (settings.DATA_DIR / PICTURE).read_bytes() == b"pixels"


def test_a_cut_off_flipped_or_missing_file_is_named(good, tmp_path):
    whole = write_zip(tmp_path / "bad.zip", good).read_bytes()
    for content in (whole[: len(whole) // 2], whole.replace(b'"Maren"', b'"Karen"'), b""):
        (tmp_path / "bad.zip").write_bytes(content)
        with pytest.raises(CommandError, match=r"bad\.zip is damaged"):
            call_command("restore", tmp_path / "bad.zip")
    with pytest.raises(CommandError, match=r"missing\.zip: No such file"):
        call_command("restore", tmp_path / "missing.zip")
    assert not User.objects.exists()


def test_a_site_with_accounts_is_never_overwritten(good, bob, tmp_path):
    with pytest.raises(CommandError, match="already has accounts"):
        call_command("restore", tmp_path / "good.zip")
    assert list(User.objects.all()) == [bob]
