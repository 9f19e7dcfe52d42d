"""The text chunks of a PNG, where cards travel. Pillow decodes the pixels to reach them, and keeps the last of two."""

import struct
import zlib
from collections.abc import Iterator, Mapping

from django.utils.translation import gettext as _

from chatapp.characters.errors import BadFile
from chatapp.site.limits import CARD_BYTES, MB

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_CHUNKS = 200_000
_TEXT_KINDS = (b"tEXt", b"zTXt", b"iTXt")


def png_text(content: bytes, *keywords: str) -> bytes | None:
    """The first text under the first of these keywords that the picture has."""
    found: dict[str, tuple[bytes, bytes]] = {}
    for kind, chunk in _chunks(content):
        if kind in _TEXT_KINDS:
            keyword, _separator, rest = chunk[8:-4].partition(b"\0")
            found.setdefault(keyword.decode("latin-1").lower(), (kind, rest))
    return next((_unpacked(*found[keyword]) for keyword in keywords if keyword in found), None)


def with_texts(content: bytes, texts: Mapping[str, bytes]) -> bytes:
    """The picture with these texts in place of any that it had."""
    *body, end = (chunk for kind, chunk in _chunks(content) if kind not in _TEXT_KINDS)
    for keyword, text in texts.items():
        data = b"tEXt" + keyword.encode() + b"\0" + text
        body.append(struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data)))
    return b"".join([SIGNATURE, *body, end])


def _chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = len(SIGNATURE)
    for _count in range(PNG_CHUNKS):
        kind, end = content[start + 4 : start + 8], start + 12 + int.from_bytes(content[start : start + 4])
        if end > len(content):
            raise BadFile(_("The picture is cut off. Download it again."))
        yield kind, content[start:end]
        if kind == b"IEND":
            return
        start = end
    raise BadFile(_("The picture is damaged."))


def _unpacked(kind: bytes, rest: bytes) -> bytes:
    if kind == b"tEXt":
        return rest
    packed = rest[1:] if kind == b"zTXt" else rest[2:].split(b"\0", 2)[-1]
    if kind == b"iTXt" and not rest.startswith(b"\1"):
        return packed
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(packed, CARD_BYTES)
    except zlib.error:
        raise BadFile(_("The text inside the picture is damaged.")) from None
    if inflater.unconsumed_tail:
        raise BadFile(_("The text inside the picture unpacks to more than %(limit)d MB.") % {"limit": CARD_BYTES // MB})
    return text
