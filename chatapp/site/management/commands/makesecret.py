import secrets
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from chatapp.site.secrets import write_secret


class Command(BaseCommand):
    help = "Write a random password to a file, unless the file exists. Compose makes the database's this way."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            if not file.exists():
                write_secret(file, secrets.token_urlsafe(32))
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
