"""The embedded site's own backups, in the data folder: one a day, and one before each migration."""

import shutil
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.backups.archive import BackupError
from chatapp.backups.saving import UNFINISHED, Progress, save_backup

DAILY, BEFORE_MIGRATION = "daily", "before-migration"
KEPT = {DAILY: 7, BEFORE_MIGRATION: 3}
# A backup must never be what fills the disk under the running site.
SPARE_BYTES = 200 << 20


def folder() -> Path:
    return Path(settings.DATA_DIR) / "backups"


def kept(occasion: str) -> list[Path]:
    """Oldest first."""
    return sorted(folder().glob(f"{occasion}-????-??-??-??????*.zip"))


def daily_is_due() -> bool:
    return _is_embedded_site() and not any(folder().glob(f"{DAILY}-{timezone.now():%Y-%m-%d}-*.zip"))


def back_up_daily(progress: Progress = len) -> Path | None:
    return _save(DAILY, progress=progress) if daily_is_due() else None


def back_up_before_migrating() -> Path | None:
    """Call this before `migrate`. If it raises BackupError, do not migrate."""
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()) or not _is_embedded_site():
        return None
    # A migration that fails at every start would otherwise push out the older backups with copies of one.
    state = f"-at-{len(executor.loader.applied_migrations)}"
    return _save(BEFORE_MIGRATION, state)


def _is_embedded_site() -> bool:
    if connection.vendor != "sqlite":
        return False
    return User._meta.db_table in connection.introspection.table_names() and User.objects.exists()


def _save(occasion: str, state: str = "", progress: Progress = len) -> Path:
    folder().mkdir(mode=0o700, exist_ok=True)
    now = timezone.now()
    for leftover in folder().glob(f".*{UNFINISHED}"):
        if leftover.stat().st_mtime < (now - timedelta(hours=1)).timestamp():
            leftover.unlink()
    files = [Path(connection.settings_dict["NAME"]), *Path(settings.MEDIA_ROOT).glob("*")]
    needed = SPARE_BYTES + sum(file.stat().st_size for file in files if file.exists())
    if shutil.disk_usage(folder()).free < needed:
        raise BackupError(f"A backup needs {needed >> 20:,} MB free in {folder()}. Make room, or move older ones away.")

    path = folder() / f"{occasion}-{now:%Y-%m-%d-%H%M%S}{state}.zip"
    save_backup(path, progress)
    others = [old for old in kept(occasion) if old != path]
    copies = [old for old in others if state and old.stem.endswith(state)]
    surplus = [old for old in others if old not in copies][: 1 - KEPT[occasion]]
    for old in copies + surplus:
        old.unlink()
    return path
