"""Files to import, wherever they lie: on disk, in a folder or in a zip."""

import os
import shutil
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, cast
from zipfile import ZipFile, ZipInfo

from django.utils.translation import gettext as _

from chatapp.site.limits import ARCHIVE_FILES, FILE_BYTES, MB, TooLarge
from lorebook.formats.loose import storable

_NEVER_DATA = {"__MACOSX", "node_modules", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # Its path in the folder or archive, with forward slashes.
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    def check_size(self) -> None:
        if self.size > FILE_BYTES:
            raise TooLarge(_("The file is larger than the limit of %(limit)d MB.") % {"limit": FILE_BYTES // MB})

    def read(self) -> bytes:
        self.check_size()
        with self.open() as file:
            return file.read()


def tidy_name(name: str) -> str:
    """macOS decomposes the accents in file names, while the settings that refer to those files do not."""
    return unicodedata.normalize("NFC", storable(name)).replace("\\", "/")


def of_file(path: Path, name: str = "") -> Source:
    return Source(tidy_name(name or path.name), path.stat().st_size, lambda: path.open("rb"))


def in_folder(folder: Path) -> list[Source]:
    sources: list[Source] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_data, folders))
        paths = (Path(parent, name) for name in sorted(filter(_is_data, names)))
        sources += [of_file(path, path.relative_to(folder).as_posix()) for path in paths if path.is_file()]
        if len(sources) > ARCHIVE_FILES:
            raise TooLarge(_("The folder holds more than the limit of %(limit)d files.") % {"limit": ARCHIVE_FILES})
    return sources


def in_archive(archive: ZipFile) -> list[Source]:
    members = {PurePosixPath(tidy_name(_name_of(info))): info for info in archive.infolist() if not info.is_dir()}
    return [
        Source(str(path), info.file_size, partial(_unpacked, archive, info))
        for path, info in sorted(members.items())
        if path.parts and all(map(_is_data, path.parts))
    ]


def _name_of(info: ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so, which zipfile then reads as code page 437."""
    return info.filename if info.flag_bits & 0x800 else info.filename.encode("cp437").decode(errors="replace")


def _is_data(name: str) -> bool:
    return name not in _NEVER_DATA and name not in (".git", ".DS_Store") and not name.startswith("._")


def _unpacked(archive: ZipFile, info: ZipInfo) -> IO[bytes]:
    """A copy, since readers seek, and a zip member is unpacked again for every step back."""
    copy = SpooledTemporaryFile(16 * MB)  # noqa: SIM115  (the caller closes it)
    try:
        with archive.open(info) as member:
            shutil.copyfileobj(member, copy)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return cast(IO[bytes], copy)
