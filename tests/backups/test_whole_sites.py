"""The two commands as people run them, each a process on a data folder of its own."""

import stat

import pytest

from tests.backups.contents import files_of, tables_of
from tests.backups.make_sample import KEY, LAST_LINE, PASSWORD, SAMPLES, fill
from tests.support.services import Postgres, new_database

# Columns that a migration has dropped or rewritten on purpose since a sample was made, as "table.column".
RETIRED = set()

USE = """
from django.test import Client
from django.urls import reverse
from chatapp.chats.models import Chat
from chatapp.reading.search import search
from lorebook.models import Entry
from tests.support.provider import ScriptedProvider
from tests.support.story_fixtures import Story

alice = User.objects.get(username="alice")
assert alice.check_password(password)
chat, connection = Chat.objects.get(), alice.connections.get()
assert connection.key == key
assert len(search(alice, "heron")) == 1

story = Story.__new__(Story)
story.user, story.character, story.chat_id = alice, chat.character, chat.pk
assert story.add_entry("wolf", "Wolves.").pk == 3, "the id of the deleted entry was given out again"
with ScriptedProvider() as provider:
    connection.base_url = provider.url
    connection.save()
    reply = story.say("And now?")
    assert (reply.status, reply.error) == ("done", "")
    assert last_line in provider.requests[0].text and "Old Patience is a grey mule." in provider.requests[0].text
    client = Client(headers={"host": "localhost"})
    client.force_login(alice)
    for address in (chat.get_absolute_url(), chat.character.picture_url, reverse("usage:inspect", args=[reply.pk])):
        assert client.get(address).status_code == 200, address
"""


def succeed(site, *arguments):
    done = site.command(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def use(site):
    site.run(USE, password=PASSWORD, key=KEY, last_line=LAST_LINE)


def assert_holds_all_of(later, earlier):
    """Later migrations may add tables, columns and permissions, but every value must have survived."""
    now = tables_of(later)
    for label, rows in tables_of(earlier).items():
        for place, row in enumerate(rows):
            kept = {column: value for column, value in row.items() if f"{label}.{column}" not in RETIRED}
            assert not kept or kept.items() <= now[label][place].items(), label
    assert files_of(later) == files_of(earlier)


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.zip")), ids=lambda path: path.stem)
def test_every_releases_backup_opens_whole(make_site, tmp_path, sample):
    site = make_site()
    assert "accounts: 2, chats: 1" in succeed(site, "restore", sample)
    succeed(site, "backup", again := tmp_path / "again.zip")
    assert_holds_all_of(again, sample)
    use(site)
    private = [again, site.data_dir / "secrets.json", *(site.data_dir / "pictures").iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in private} == {0o600}


def test_there_is_a_sample():
    assert list(SAMPLES.glob("*.zip"))


def test_a_site_moves_from_sqlite_to_postgresql_and_back(make_site, tmp_path):
    first, second, third = (tmp_path / f"{name}.zip" for name in ("first", "second", "third"))
    fill(embedded := make_site())
    succeed(embedded, "backup", first)
    with Postgres() as postgres:
        hosted = make_site(tmp_path / "hosted", DATABASE_URL=postgres.url)
        succeed(hosted, "restore", first)
        succeed(hosted, "backup", second)
        use(hosted)

        embedded.run("""
            from chatapp.chats.models import Chat, Message
            Chat.objects.update(title="x" * 300)
            Message.objects.filter(depth=1).update(text="a\\0b", extra={"odd": "\\ud800\\0", "fine": "\\\\u0000 🪶"})
        """)
        succeed(embedded, "backup", odd := tmp_path / "odd.zip")
        strict = make_site(tmp_path / "strict", DATABASE_URL=new_database(postgres.url))
        assert succeed(strict, "restore", odd).count("made to fit") == 3
        fitted = (
            "from chatapp.chats.models import Message; result = Message.objects.values('text', 'extra').get(depth=1)"
        )
        assert strict.run(fitted) == {"text": "a\ufffdb", "extra": {"odd": "\ufffd\ufffd", "fine": "\\u0000 🪶"}}
    succeed(back := make_site(tmp_path / "back"), "restore", second)
    succeed(back, "backup", third)
    assert tables_of(first) == tables_of(second) == tables_of(third)
    assert files_of(first) == files_of(third)


def test_an_upgrade_backs_up_first_and_a_later_release_opens_that_backup(make_site, tmp_path):
    fill(old := make_site())
    succeed(old, "migrate", "usage", "0001")
    succeed(old, "prepare")
    (backup,) = (old.data_dir / "backups").glob("before-migration-*.zip")
    assert "usage.call" in tables_of(backup) and "usage.trace" not in tables_of(backup)
    succeed(new := make_site(), "restore", backup)
    use(new)


@pytest.mark.embedded
def test_a_running_site_can_be_backed_up_but_not_restored_into(site, tmp_path):
    site.cookie("alice")
    backup = tmp_path / "live.zip"
    assert "accounts: 1" in succeed(site, "backup", backup)
    assert "sessions.session" not in tables_of(backup)
    refused = site.command("restore", backup)
    assert refused.returncode == 1 and "Stop it, then restore" in refused.stderr
