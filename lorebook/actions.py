"""Changes to books."""

from collections.abc import Iterable

from django.db.models import QuerySet

from lorebook.models import Entry


def flag_slow_keys(slow_keys: Iterable[tuple[int, str]]) -> None:
    """Tell each entry's author that a regex key ran out of time."""
    for entry_id, key in slow_keys:
        # A plain queryset, since the flag changes nothing that a compiled book holds.
        QuerySet(Entry).filter(pk=entry_id).exclude(slow_key=key).update(slow_key=key)
