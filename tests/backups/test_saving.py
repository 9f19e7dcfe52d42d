import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, connections
from django.utils import timezone

from chatapp.backups import rotation, tasks
from chatapp.backups.archive import BackupError
from chatapp.backups.saving import save_backup
from chatapp.characters.models import Character
from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from tests.backups.contents import tables_of

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def backups(settings, tmp_path):
    (tmp_path / "secrets.json").write_bytes((settings.DATA_DIR / "secrets.json").read_bytes())
    settings.DATA_DIR = tmp_path
    return tmp_path / "backups"


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(alice, django_user_model, tmp_path):
    def write():
        Character.objects.create(owner=django_user_model.objects.create_user("late"), name="Late")
        connections.close_all()

    def meanwhile(step):
        if step.startswith("accounts.user "):
            with ThreadPoolExecutor() as other_thread:
                other_thread.submit(write).result()

    save_backup(tmp_path / "backup.zip", meanwhile)
    tables = tables_of(tmp_path / "backup.zip")
    assert Character.objects.count() == 1
    assert (len(tables["accounts.user"]), tables["characters.character"]) == (1, [])


def test_a_full_disk_leaves_the_earlier_backup_and_no_other_file(alice, tmp_path):
    def fill_up(step):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    save_backup(path := tmp_path / "backup.zip")
    earlier = path.read_bytes()
    with pytest.raises(BackupError, match="No space left"):
        save_backup(path, fill_up)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == earlier


def test_the_command_replaces_only_a_backup_and_names_a_missing_folder(alice, tmp_path):
    for _ in range(2):
        call_command("backup", tmp_path / "backup.zip", stdout=StringIO())
    (novel := tmp_path / "novel.txt").write_text("Years of work.")
    for path in (novel, tmp_path):
        with pytest.raises(CommandError, match="is not a Longtale backup"):
            call_command("backup", path)
    assert novel.read_text() == "Years of work."
    with pytest.raises(CommandError, match="No such file or directory"):
        call_command("backup", tmp_path / "nowhere" / "backup.zip")


def test_only_the_embedded_site_backs_up_daily_and_keeps_seven(alice, backups):
    backups.mkdir(mode=0o700)
    older = [backups / f"daily-2020-01-0{day}-030000.zip" for day in range(1, 9)]
    others = [backups / "before-migration-2019-01-01-030000-at-30.zip", backups / "daily-by-hand.zip"]
    for path in older + others:
        path.touch()
    for _ in range(2):
        tasks.plan_daily_backup()
        Job.objects.update(run_after=timezone.now() - timedelta(seconds=1))
        run_due()
    if connection.vendor != "sqlite":
        assert not Job.objects.exists()
        return
    (made,) = set(backups.iterdir()) - {*older, *others}
    assert set(backups.iterdir()) == {made, *older[2:], *others} and Job.objects.count() == 1
    assert stat.S_IMODE(made.stat().st_mode) == 0o600 and len(tables_of(made)["accounts.user"]) == 1


def test_an_empty_or_up_to_date_site_is_not_backed_up_unasked(backups, django_user_model):
    assert rotation.back_up_daily() is None
    django_user_model.objects.create_user("alice")
    assert rotation.back_up_before_migrating() is None and not backups.exists()
