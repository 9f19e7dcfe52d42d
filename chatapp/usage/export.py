"""The request log as CSV."""

import csv
import io
from collections.abc import Iterator
from decimal import Decimal

from django.db.models import QuerySet

from chatapp.usage.models import Call

COLUMNS = {
    "started_utc": "started",
    "day": "day",
    "purpose": "purpose",
    "character": "character__name",
    "chat_id": "chat_id",
    "chat": "chat__title",
    "connection": "connection__name",
    "provider": "provider",
    "model": "model",
    "prompt_tokens": "prompt",
    "cached_tokens": "cached",
    "written_tokens": "written",
    "output_tokens": "output",
    "thinking_tokens": "thinking",
    "cost_usd": "cost",
    "saved_usd": "saved",
    "estimated": "estimated",
    "problem": "problem",
    "cache_cause": "trace__cause",
}
ROWS_PER_QUERY = 1000
FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def as_csv(calls: QuerySet[Call]) -> Iterator[str]:
    # Without the byte-order mark, Excel misreads every name that is not ASCII.
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
    rows, after = calls.order_by("id").values_list("id", *COLUMNS.values()), 0
    while batch := list(rows.filter(id__gt=after)[:ROWS_PER_QUERY]):
        text = io.StringIO()
        # Quoted, since a spreadsheet that splits at semicolons would find the start of a cell inside a name.
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
            [f"{started:%Y-%m-%d %H:%M:%S}", *map(_cell, rest)] for _id, started, *rest in batch
        )
        yield text.getvalue()
        after = batch[-1][0]


def _cell(value: object) -> object:
    """A spreadsheet would run text that begins like a formula, so that gets the apostrophe which marks it as text."""
    if isinstance(value, str) and (value.lstrip().startswith(FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))):
        return f"'{value}"
    return f"{value.normalize():f}" if isinstance(value, Decimal) else value
