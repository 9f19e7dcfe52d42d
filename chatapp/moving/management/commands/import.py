import io
import json
import re
import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from chatapp.accounts.models import User
from chatapp.characters.access import usable_characters
from chatapp.characters.models import Character
from chatapp.moving.importing import import_lock, import_paths
from chatapp.moving.report import Line, tally
from chatapp.site.preparing import prepare_site


class Command(BaseCommand):
    help = "Import cards, lorebooks, chats, presets, scripts, personas, or SillyTavern's backup zip or data folder."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, a zip or a folder")
        parser.add_argument("--user", metavar="NAME", help="the account to import into; needed if there are several")
        parser.add_argument("--character", metavar="NAME", help="give single chat files to this character")
        parser.add_argument("--dry-run", action="store_true", help="only say what the files hold; needs no account")
        parser.add_argument("--json", action="store_true", help="print one line of JSON for each thing found")

    def handle(self, *args: Any, **options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A name in another script must not end the report where the output is not UTF-8.
            sys.stdout.reconfigure(errors="backslashreplace")
        user = None if options["dry_run"] else self.account(options["user"])
        character = _character(user, options["character"]) if user and options["character"] else None
        with import_lock(user) if user else nullcontext():
            paths = [(path, str(path)) for path in options["paths"]]
            lines = import_paths(user, paths, character=character, progress=self.show_progress)
        if sys.stderr.isatty():
            self.stderr.write("\r    \r", ending="")
        for line in lines:
            if options["json"] and not line.is_left_out:
                self.stdout.write(json.dumps({name: value for name, value in asdict(line).items() if name != "url"}))
            if line.errors or line.is_left_out:
                self.stderr.write(_described(line), style_func=None if line.errors else str)
            elif not options["json"]:
                self.stdout.write(_described(line))
        if not options["json"]:
            self.stdout.write(f"{tally(lines) or 'Nothing found'}.")
        if faulty := sum(bool(line.errors) for line in lines):
            raise CommandError(f"{faulty} of the files could not be read in full.")

    def account(self, name: str | None) -> User:
        prepare_site(lambda words: self.stderr.write(words, style_func=str))
        accounts = list((User.objects.filter(username=name) if name else User.objects.all())[:2])
        if len(accounts) == 1:
            return accounts[0]
        if accounts:
            raise CommandError("There are several accounts. Say whose these are with --user NAME.")
        if name:
            raise CommandError(f"There is no account named {name!r}.")
        raise CommandError("There is no account yet. Start Longtale and create one, or use --dry-run.")

    def show_progress(self, done: int, total: int) -> None:
        percent = 100 * done // max(total, 1)
        if sys.stderr.isatty() and percent != getattr(self, "shown", None):
            self.shown = percent
            self.stderr.write(f"\r{percent:3}%", style_func=str, ending="")


def _character(user: User, name: str) -> Character:
    found = list(usable_characters(user).filter(name=name)[:2])
    if len(found) != 1:
        raise CommandError(f"{'Several characters are' if found else 'No character is'} named {name!r}.")
    return found[0]


def _described(line: Line) -> str:
    what = line.name if line.is_left_out else f"{line.kind} “{line.name}”" + (f" ({line.size})" if line.size else "")
    where = f" in {line.file}" if line.errors and not line.is_left_out else ""
    parts = [f"{line.outcome_label}: {what}{where}", *line.errors, *line.remarks]
    # Names come from strangers' files, and a terminal obeys control characters.
    return "\n    ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", part) for part in parts)
