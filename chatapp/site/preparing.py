"""Bringing the database and the data folder up to this version."""

from collections.abc import Callable

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from chatapp.site.static import collect_static


def prepare_site(say: Callable[[str], None]) -> None:
    """Quick when there is nothing to do. Processes that start together take turns."""
    with FileLock(settings.DATA_DIR / "prepare.lock"):
        if _needs_migrating():
            _back_up(say)
            say("Setting up the database…")
            call_command("migrate", interactive=False, verbosity=0)
        collect_static()


def _back_up(say: Callable[[str], None]) -> None:
    from chatapp.backups.archive import BackupError
    from chatapp.backups.rotation import back_up_before_migrating

    try:
        if path := back_up_before_migrating():
            say(f"Saved a backup before upgrading: {path}")
    except BackupError as error:
        raise CommandError(f"The upgrade did not begin, because the backup before it failed: {error}") from None


def _needs_migrating() -> bool:
    try:
        executor = MigrationExecutor(connection)
    except DatabaseError as error:
        where = settings.DATABASES["default"]["NAME"] if connection.vendor == "sqlite" else "named by DATABASE_URL"
        raise CommandError(f"Cannot open the database {where}: {error}") from None
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
