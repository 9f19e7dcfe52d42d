"""What `longtale report` and `longtale probe` share."""

from collections.abc import Sequence
from typing import TypeVar

from django.core.management import CommandError
from django.db import connection
from django.db.models import Model, QuerySet

from chatapp.accounts.models import User

M = TypeVar("M", bound=Model)


def choose(what: str, among: QuerySet[M], wanted: str, *, by: str = "name") -> M:
    """By name or by id. An error lists what there is."""
    found = list(among.filter(**{f"{by}__iexact": wanted})[:2])
    if not found and wanted.isascii() and wanted.isdecimal() and len(wanted) < 18:
        found = list(among.filter(pk=wanted))
    if len(found) == 1:
        return found[0]
    known = ", ".join(f"{plain(name)} ({pk})" for pk, name in among.order_by("pk").values_list("pk", by)[:20])
    fault = f"More than one {what} is called {wanted!r}" if found else f"There is no {what} {wanted!r}"
    raise CommandError(f"{fault}. Give a name or a number: {known or 'there are none yet'}.")


def require_site() -> None:
    if User._meta.db_table not in connection.introspection.table_names() or not User.objects.exists():
        raise CommandError("This data folder has no account yet. Start `longtale` first, or set LONGTALE_DATA_DIR.")


def plain(text: str) -> str:
    """Names come from cards and answers from models, and neither may steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def table(head: Sequence[str], rows: Sequence[Sequence[object]], *, words: int = 1) -> str:
    """The first `words` columns are text and the others figures."""
    cells = [[plain(f"{cell:,}" if isinstance(cell, int) else str(cell)) for cell in row] for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(widths[n]) if n < words else cell.rjust(widths[n]) for n, cell in enumerate(row)).rstrip()
        for row in cells
    )
