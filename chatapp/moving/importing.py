"""One import, of any files and folders. The page's job and the command both come through here."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _
from filelock import FileLock

from chatapp.accounts.models import User
from chatapp.characters.errors import BadFile
from chatapp.characters.models import Character
from chatapp.moving import sources
from chatapp.moving.backups import Backup, backup_root
from chatapp.moving.chat_files import ParsedChat
from chatapp.moving.recognizing import OtherArchive, ParsedMemories, Thing, things_in
from chatapp.moving.report import Line
from chatapp.moving.sources import Source
from chatapp.moving.storing import Importer
from chatapp.personas.files import ParsedPersona
from chatapp.site.limits import TooLarge
from chatapp.site.zips import open_zip

# These refer to other things by name, so they wait for the rest, and come in this order.
_LATE = (ParsedPersona, ParsedChat, ParsedMemories)
_LOCKS = 16  # Accounts share them, so that none leaves a file behind.


def import_lock(user: User) -> FileLock:
    """Two imports at once could each miss what the other is storing, and make copies."""
    return FileLock(settings.DATA_DIR / f"import-{user.pk % _LOCKS}.lock")


def import_paths(
    user: User | None,
    paths: Iterable[tuple[Path, str]],
    *,
    character: Character | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Line]:
    """Each path comes with the name to show for it. Without a user nothing is stored. Lone chats go to `character`."""
    with ExitStack() as archives:
        run = _Run(Importer(user, progress), archives)
        files = []
        for path, name in paths:
            try:
                if path.is_dir():
                    run.collection(sources.in_folder(path), opens_archives=True)
                else:
                    files.append(sources.of_file(path, name))
            except (OSError, TooLarge, BadFile) as error:
                run.importer.fail(name, error)
        run.files(files, opens_archives=True)
        run.finish(character)
    return run.importer.lines


class _Run:
    def __init__(self, importer: Importer, archives: ExitStack) -> None:
        self.importer, self.archives = importer, archives
        self.waiting: list[tuple[Source, Thing]] = []

    def collection(self, files: list[Source], *, opens_archives: bool) -> None:
        if not files:
            raise BadFile(_("There are no files in it."))
        if (root := backup_root(files)) is None:
            self.files(files, opens_archives=opens_archives)
        else:
            self.files(Backup(self.importer, files, root).bring_in(), opens_archives=False)

    def files(self, files: list[Source], *, opens_archives: bool) -> None:
        importer = self.importer
        importer.total += sum(source.size for source in files)
        # Books are JSON, and a card may name one.
        for source in sorted(files, key=lambda source: source.path.suffix != ".json"):
            with importer.reading(source):
                try:
                    things = things_in(source, importer.zone)
                except OtherArchive:
                    if not opens_archives:
                        raise
                    importer.total -= source.size
                    archive = self.archives.enter_context(open_zip(self.archives.enter_context(source.open())))
                    self.collection(sources.in_archive(archive), opens_archives=False)
                    continue
                for thing in things:
                    if isinstance(thing, _LATE):
                        self.waiting.append((source, thing))
                    else:
                        importer.store(thing)
                if isinstance(things[0] if things else None, ParsedChat):
                    continue
            importer.done += source.size

    def finish(self, character: Character | None) -> None:
        for kind in _LATE:
            for source, thing in self.waiting:
                if isinstance(thing, kind):
                    with self.importer.reading(source):
                        self.importer.store(thing, character)
                    self.importer.done += source.size * (kind is ParsedChat)
