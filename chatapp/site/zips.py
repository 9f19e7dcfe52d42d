"""Reading zip archives from strangers, within the limits. Names in them are only ever keys, never paths."""

import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from django.utils.translation import gettext as _

from chatapp.site import limits
from chatapp.site.limits import MB, TooLarge

# Small archives may pack as tightly as they like.
HARMLESS_BYTES = 32 * MB
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OSError,
    OverflowError,
    ValueError,
)


class BadZip(ValueError):
    """An archive that cannot be read. The message says why, in words for the user."""


class LimitedZip(zipfile.ZipFile):
    file_limit = limits.FILE_BYTES

    def open(self, name: str | zipfile.ZipInfo, *args: Any, **kwargs: Any) -> IO[bytes]:
        info = self._info(name)
        if info.file_size > self.file_limit:
            raise TooLarge(
                _("“%(name)s” in the archive is larger than the limit of %(limit)d MB.")
                % {"name": info.filename, "limit": self.file_limit // MB}
            )
        if info.flag_bits & 1:
            raise BadZip(_("The archive is protected by a password. Pack it again without one."))
        # Python unpacks the other methods with no bound on memory.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadZip(_("The archive uses an unusual compression method. Pack it again as an ordinary zip."))
        return super().open(info, *args, **kwargs)

    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        info = self._info(name)
        try:
            with self.open(info) as member:
                # Asking for a size keeps an entry that lies about its own from filling the memory.
                return member.read(info.file_size + 1)
        except (BadZip, TooLarge):
            raise
        except DAMAGE:
            raise BadZip(_("“%(name)s” in the archive is damaged.") % {"name": info.filename}) from None

    def _info(self, name: str | zipfile.ZipInfo) -> zipfile.ZipInfo:
        return name if isinstance(name, zipfile.ZipInfo) else self.getinfo(name)


def open_zip(
    file: IO[bytes] | Path, *, file_limit: int = limits.FILE_BYTES, total_limit: int = limits.UNPACKED_BYTES
) -> LimitedZip:
    """The archive, or BadZip or TooLarge before anything is unpacked."""
    try:
        archive = LimitedZip(file)
    except DAMAGE:
        raise BadZip(_("The zip archive is damaged or cut off.")) from None
    archive.file_limit = file_limit
    if problem := _excess(archive.infolist(), total_limit):
        archive.close()
        raise TooLarge(problem)
    return archive


def _excess(members: list[zipfile.ZipInfo], total_limit: int) -> str | None:
    unpacked = sum(member.file_size for member in members)
    packed = sum(member.compress_size for member in members)
    if len(members) > limits.ARCHIVE_FILES:
        return _("The archive holds more than the limit of %(limit)d files.") % {"limit": limits.ARCHIVE_FILES}
    if unpacked > total_limit:
        return _("The archive unpacks to more than the limit of %(limit)d MB.") % {"limit": total_limit // MB}
    if unpacked > max(HARMLESS_BYTES, packed * limits.COMPRESSION_RATIO):
        return _("The archive unpacks to %(size)d MB, over %(ratio)d times its own size, as only a zip bomb does.") % {
            "size": unpacked // MB,
            "ratio": limits.COMPRESSION_RATIO,
        }
    return None
