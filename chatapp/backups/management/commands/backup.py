from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from chatapp.backups import console
from chatapp.backups.archive import BackupError, is_backup
from chatapp.backups.saving import save_backup


class Command(BaseCommand):
    help = "Archive the database, pictures and secrets. The site can keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the zip to write; an earlier backup of that name is replaced")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if file.exists() and not is_backup(file):
            raise CommandError(f"{file} exists and is not a Longtale backup. Choose another file name.")
        try:
            manifest = save_backup(file, console.each_second(self.stdout))
        except BackupError as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"Saved {file}, {file.stat().st_size / 1e6:,.1f} MB ({console.contents(manifest)}).")
        self.stdout.write("It holds everyone's chats and unlocks their API keys, so keep it private.")
