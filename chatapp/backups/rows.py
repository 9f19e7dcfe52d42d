"""A table's rows as lines of JSON that mean the same to SQLite and PostgreSQL."""

import base64
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any

import orjson
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.functions import Cast

# Few rows at a time, since one may hold a whole card.
ROWS_PER_FETCH = 100
BYTES_PER_INSERT = 1 << 20
# JSON has a type of its own for these.
_PLAIN = (models.IntegerField, models.BooleanField, models.FloatField)
_TEXT = (models.CharField, models.TextField)
_SUSPECT_ESCAPE = re.compile(r"\\u(0000|d[89a-f])", re.IGNORECASE)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def columns_of(model: type[models.Model]) -> dict[str, "models.Field[Any, Any]"]:
    return {field.attname: field for field in model._meta.local_concrete_fields if not field.generated}


def read_rows(model: type[models.Model]) -> Iterator[bytes]:
    # JSON columns travel as their text, which is quicker and keeps a JSON null apart from an empty column.
    columns = [
        Cast(name, models.TextField()) if isinstance(field, models.JSONField) else models.F(name)
        for name, field in columns_of(model).items()
    ]
    for row in model._base_manager.order_by("pk").values_list(*columns).iterator(ROWS_PER_FETCH):
        yield orjson.dumps(row, default=_as_text, option=orjson.OPT_APPEND_NEWLINE)


def _as_text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal):
        return str(value)
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


def write_rows(
    model: type[models.Model], names: list[str], lines: Iterable[bytes], adjusted: Counter[str]
) -> Iterator[int]:
    """Inserts the lines, and yields the size of each batch. Not `bulk_create`, which would stamp dates anew."""
    connection = connections[DEFAULT_DB_ALIAS]
    known = columns_of(model)
    fields = [known[name] for name in names]
    readers = [(place, reader) for place, field in enumerate(fields) if (reader := _reader(field, adjusted))]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    for batch in _batches(lines):
        rows = [orjson.loads(line) for line in batch]
        for row in rows:
            for place, reader in readers:
                if row[place] is not None:
                    row[place] = reader(row[place])
        with connection.cursor() as cursor:
            cursor.executemany(insert, rows)
        yield len(rows)


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= BYTES_PER_INSERT:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _reader(field: "models.Field[Any, Any]", adjusted: Counter[str]) -> Callable[[Any], Any] | None:
    connection = connections[DEFAULT_DB_ALIAS]
    stored = field.target_field if isinstance(field, models.ForeignKey) else field
    if isinstance(stored, _PLAIN):
        return None
    if not isinstance(stored, (*_TEXT, models.JSONField)):
        return lambda value: stored.get_db_prep_save(stored.to_python(value), connection)
    if connection.vendor == "sqlite":
        return None

    # SQLite keeps text that PostgreSQL refuses. One such value must not bar the move.
    limit = stored.max_length if isinstance(stored, models.CharField) else None

    def fit(text: str) -> str:
        fitted = (
            _storable_json(text) if isinstance(stored, models.JSONField) else text.replace("\x00", "\ufffd")[:limit]
        )
        if fitted != text:
            adjusted[str(field)] += 1
        return fitted

    return fit


def _storable_json(text: str) -> str:
    def clean(value: Any) -> Any:
        match value:
            case str():
                return _UNSTORABLE.sub("\ufffd", value)
            case list():
                return [clean(item) for item in value]
            case dict():
                return {clean(key): clean(item) for key, item in value.items()}
        return value

    if not _SUSPECT_ESCAPE.search(text):
        return text
    value = json.loads(text)
    cleaned = clean(value)
    return text if cleaned == value else json.dumps(cleaned)
