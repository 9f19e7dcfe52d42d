"""The shape of a backup: a zip of a manifest, the secrets, one file of JSON lines for each table, and the pictures."""

import re
import zipfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

FORMAT = 1
MANIFEST = "longtale-backup.json"
SECRETS = "secrets.json"
PICTURES = "pictures/"
# Pictures are the only members that become files, and only under a name of the kind that the site gives them.
PICTURE_NAME = re.compile(r"[0-9a-f]{8,64}(-[a-z]{1,16})?\.(webp|png|jpg)")


class BackupError(Exception):
    """The message says what is wrong and what to do."""


class Table(BaseModel):
    columns: list[str]
    rows: int
    # The highest id ever given out. Notes refer to deleted rows by id, so one must never be given out again.
    last_id: int


class Manifest(BaseModel):
    format: int
    created: datetime
    # The tables have the shape that these migrations gave them, whichever release reads them.
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    pictures: int


def table_member(label: str) -> str:
    return f"tables/{label}.jsonl"


def is_backup(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as source:
        return MANIFEST in source.namelist()
    return False
