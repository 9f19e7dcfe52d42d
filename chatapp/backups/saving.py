"""Writes a backup while the site runs."""

import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.utils import timezone

from chatapp.backups import archive, rows, schema
from chatapp.backups.archive import BackupError, Manifest, Table

UNFINISHED = ".unfinished"
Progress = Callable[[str], object]


def save_backup(path: Path, progress: Progress = len) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    try:
        handle, unfinished = tempfile.mkstemp(UNFINISHED, f".{path.name}.", path.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as out:
                    manifest = _fill(out, progress)
                file.flush()
                os.fsync(file.fileno())
            Path(unfinished).replace(path)
        finally:
            Path(unfinished).unlink(missing_ok=True)
    except OSError as error:
        raise BackupError(f"The backup could not be written to {path}: {error.strerror}.") from error
    return manifest


def _fill(out: zipfile.ZipFile, progress: Progress) -> Manifest:
    with _snapshot():
        created, migrations, tables = timezone.now(), schema.applied_migrations(), {}
        if not migrations:
            raise BackupError(f"There is no site in {settings.DATA_DIR} to back up. Is LONGTALE_DATA_DIR set?")
        for label, model in schema.models_at(migrations).items():
            count = 0
            with out.open(archive.table_member(label), "w", force_zip64=True) as member:
                for line in rows.read_rows(model):
                    if count % 1000 == 0:
                        progress(f"{label} {count:,}")
                    member.write(line)
                    count += 1
            tables[label] = Table(columns=list(rows.columns_of(model)), rows=count, last_id=schema.last_id(model))

    # A picture is stored before the row that names it, so listing them now misses none that the snapshot needs.
    pictures = 0
    for picture in Path(settings.MEDIA_ROOT).glob("*"):
        if archive.PICTURE_NAME.fullmatch(picture.name):
            progress(f"pictures {pictures:,}")
            with suppress(FileNotFoundError):  # Deleted this moment.
                out.write(picture, archive.PICTURES + picture.name, zipfile.ZIP_STORED)
                pictures += 1
    out.write(settings.DATA_DIR / archive.SECRETS, archive.SECRETS)
    manifest = Manifest(format=archive.FORMAT, created=created, migrations=migrations, tables=tables, pictures=pictures)
    with out.open(archive.MANIFEST, "w") as member:
        member.write(manifest.model_dump_json(indent=1).encode())
    return manifest


@contextmanager
def _snapshot() -> Iterator[None]:
    """A transaction that sees the database as of one moment, and holds up nobody who writes."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        usual, connection.transaction_mode = connection.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            connection.transaction_mode = usual
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
