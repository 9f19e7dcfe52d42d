"""Loads a backup into an empty site, on either database."""

import io
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pydantic
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.db.migrations.exceptions import NodeNotFoundError
from django.db.models import Model

from chatapp.accounts.models import User
from chatapp.backups import archive, rows, schema
from chatapp.backups.archive import BackupError, Manifest
from chatapp.backups.saving import Progress

LONGEST_ROW = 256 << 20
LONGEST_HEADER = 4 << 20  # The manifest, or the secrets.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, NodeNotFoundError)
_MISFIT = (LookupError, TypeError, ValueError, ValidationError)


class Secrets(pydantic.BaseModel, extra="allow"):
    secret_key: str = pydantic.Field(min_length=1)
    encryption_key: str = pydantic.Field(min_length=1)


@dataclass(frozen=True, slots=True)
class Restored:
    manifest: Manifest
    adjusted: Counter[str]  # By column, how many values were changed for PostgreSQL to take them.


def restore_backup(path: Path, progress: Progress = len) -> Restored:
    """All or nothing: after any failure the site is still empty."""
    try:
        with zipfile.ZipFile(path) as source:
            restored = _restore(source, progress)
    except (*_DAMAGE, *_MISFIT) as error:
        # The error's own words may quote a row or a secret.
        raise BackupError(f"{path} is damaged or is not a Longtale backup ({type(error).__name__}).") from error
    except OSError as error:
        raise BackupError(f"{error.filename or path}: {error.strerror}.") from error
    except DatabaseError as error:
        raise BackupError(f"The database refused the backup: {str(error).splitlines()[0]}") from error
    progress("upgrading")
    call_command("migrate", verbosity=0)
    return restored


def _restore(source: zipfile.ZipFile, progress: Progress) -> Restored:
    manifest = _read_manifest(source)
    secrets = Secrets.model_validate_json(_read_header(source, archive.SECRETS))
    models = schema.models_at(manifest.migrations)
    if set(models) != set(manifest.tables):
        raise BackupError("The backup is damaged: its tables are not those of its release.")
    pictures = _pictures_in(source, manifest)
    _check_room(source)
    _check_empty()

    with tempfile.TemporaryDirectory(prefix=".restoring-", dir=settings.DATA_DIR) as folder:
        progress("pictures")
        staged = Path(folder)
        for name, member in pictures.items():
            with source.open(member) as content, _private(staged / name).open("wb") as file:
                shutil.copyfileobj(content, file)
        _private(staged / archive.SECRETS).write_text(secrets.model_dump_json(), encoding="utf-8")

        progress("preparing the database")
        schema.migrate_to(manifest.migrations)
        with transaction.atomic():
            _check_empty()
            adjusted = _load_tables(source, manifest, models, progress)
            # Before the commit, so that rows never exist without their pictures and the key to their secrets.
            Path(settings.MEDIA_ROOT).mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in pictures:
                shutil.move(staged / name, Path(settings.MEDIA_ROOT) / name)
            (staged / archive.SECRETS).replace(settings.DATA_DIR / archive.SECRETS)
    return Restored(manifest, adjusted)


def _read_header(source: zipfile.ZipFile, name: str) -> bytes:
    with source.open(name) as member:
        return member.read(LONGEST_HEADER)


def _read_manifest(source: zipfile.ZipFile) -> Manifest:
    if archive.MANIFEST not in source.NameToInfo or any(member.flag_bits & 1 for member in source.filelist):
        raise BackupError("This zip is not a Longtale backup. For cards, chats and exports, use `longtale import`.")
    header = _read_header(source, archive.MANIFEST)
    if pydantic.TypeAdapter(dict).validate_json(header)["format"] > archive.FORMAT:
        raise BackupError("The backup comes from a newer release. Upgrade first.")
    return Manifest.model_validate_json(header)


def _pictures_in(source: zipfile.ZipFile, manifest: Manifest) -> dict[str, zipfile.ZipInfo]:
    pictures = {
        member.filename.removeprefix(archive.PICTURES): member
        for member in source.filelist
        if member.filename.startswith(archive.PICTURES) and not member.is_dir()
    }
    for name in pictures:
        if not archive.PICTURE_NAME.fullmatch(name):
            raise BackupError(f"The backup holds a picture with a name that Longtale never gives: {name[:100]!r}.")
    if len(pictures) != manifest.pictures:
        raise BackupError(f"The backup is damaged: it has {len(pictures)} of its {manifest.pictures} pictures.")
    return pictures


def _check_room(source: zipfile.ZipFile) -> None:
    local = [m for m in source.filelist if connection.vendor == "sqlite" or m.filename.startswith(archive.PICTURES)]
    needed, free = sum(member.file_size for member in local), shutil.disk_usage(settings.DATA_DIR).free
    if needed > free:
        raise BackupError(
            f"The backup unpacks to {needed >> 20:,} MB, but {settings.DATA_DIR} has {free >> 20:,} MB free."
        )


def _check_empty() -> None:
    if User._meta.db_table in connection.introspection.table_names() and User.objects.exists():
        raise BackupError(
            "This site already has accounts, and a restore overwrites nothing. "
            "Point LONGTALE_DATA_DIR at a new folder and, if you use one, DATABASE_URL at an empty database."
        )


def _load_tables(
    source: zipfile.ZipFile, manifest: Manifest, models: dict[str, type[Model]], progress: Progress
) -> Counter[str]:
    # Even an empty site has rows, such as its permissions.
    names = [model._meta.db_table for model in models.values()]
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), names))
    adjusted: Counter[str] = Counter()
    for label in _parents_first(models):
        table, count = manifest.tables[label], 0
        progress(label)
        for inserted in rows.write_rows(models[label], table.columns, _lines(source, label), adjusted):
            count += inserted
            progress(f"{label} {count:,} of {table.rows:,}")
        if count != table.rows:
            raise BackupError(f"The backup is damaged: {label} has {count:,} of its {table.rows:,} rows.")
        schema.set_last_id(models[label], table.last_id)
    connection.check_constraints()
    return adjusted


def _parents_first(models: dict[str, type[Model]]) -> list[str]:
    """While any reference dangles, SQLite searches the children of every row that it inserts."""
    seen, ordered = set(), []

    def visit(label: str) -> None:
        if label not in seen:
            seen.add(label)
            for field in models[label]._meta.concrete_fields:
                if isinstance(field.related_model, type):
                    visit(field.related_model._meta.label_lower)
            ordered.append(label)

    for label in models:
        visit(label)
    return ordered


def _lines(source: zipfile.ZipFile, label: str) -> Iterator[bytes]:
    with io.BufferedReader(source.open(archive.table_member(label))) as member:  # type: ignore[type-var]
        while line := member.readline(LONGEST_ROW):
            if not line.endswith(b"\n"):
                raise BackupError(f"The backup is damaged: {label} has a cut-off row, or one of over 256 MB.")
            yield line


def _private(path: Path) -> Path:
    path.touch(mode=0o600)
    return path
