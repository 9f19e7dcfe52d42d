"""Files that the browser saves, under names made of users' text."""

import re
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from asgiref.sync import sync_to_async
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

# Separators, controls, and the marks that make a name read backwards.
UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|\u2028-\u202e\u2066-\u2069\ud800-\udfff]+')
CHUNK_BYTES = 256 * 1024


def safe_filename(name: str) -> str:
    """A name that is one harmless file on every system, in whatever script it was written."""
    path = PurePosixPath("_" + UNSAFE.sub("_", name))
    stem = path.stem[1:].strip(" .").encode()[:180].decode(errors="ignore")
    return (stem or "untitled") + path.suffix[:16]


class Download(StreamingHttpResponse):
    """Streams under ASGI too, where Django would first read a plain iterator whole."""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = iter(self)
        while (chunk := await sync_to_async(lambda: next(chunks, None))()) is not None:
            yield chunk


def attachment(
    content: str | bytes | IO[bytes] | Iterable[bytes] | Iterable[str], filename: str, content_type: str
) -> HttpResponseBase:
    """A download of text, bytes, an open file (closed afterwards) or an iterator of chunks."""
    headers = {"Content-Disposition": content_disposition_header(True, safe_filename(filename))}
    if isinstance(content, str | bytes):
        return HttpResponse(content, content_type=content_type, headers=headers)
    chunks = _read(content) if hasattr(content, "read") else content  # type: ignore[arg-type]
    return Download(chunks, content_type=content_type, headers=headers)


def _read(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
