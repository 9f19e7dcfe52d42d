from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from filelock import FileLock, Timeout

from chatapp.backups import console
from chatapp.backups.archive import BackupError
from chatapp.backups.restoring import restore_backup


class Command(BaseCommand):
    help = "Load a backup into an empty site, on SQLite or PostgreSQL. Stop the site first."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a zip that `longtale backup` wrote")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            # A running site would keep its old secrets, and one that starts now would migrate under the restore.
            with (
                FileLock(settings.DATA_DIR / "server.lock", blocking=False),
                FileLock(settings.DATA_DIR / "prepare.lock"),
            ):
                restored = restore_backup(file, console.each_second(self.stdout))
        except Timeout:
            raise CommandError(f"Longtale is running on {settings.DATA_DIR}. Stop it, then restore.") from None
        except BackupError as error:
            raise CommandError(f"{error} Nothing was restored.") from None
        for column, count in restored.adjusted.items():
            self.stdout.write(
                f"{column}: {count:,} values held a null character or were too long, and were made to fit."
            )
        manifest = restored.manifest
        self.stdout.write(
            f"Restored the backup of {manifest.created:%Y-%m-%d %H:%M} UTC ({console.contents(manifest)})."
        )
        self.stdout.write("Start the site, or restart all its processes, and sign in as before.")
