"""Changes to books."""

from collections.abc import Iterable
from itertools import count

from django.contrib.auth.models import AbstractBaseUser
from django.db import transaction
from django.db.models import QuerySet

from lorebook.formats import ParsedBook
from lorebook.models import Book, Entry, count_tokens, mark_changed


def create_book(owner: AbstractBaseUser, parsed: ParsedBook) -> Book:
    entries = [Entry(**fields, tokens=count_tokens(fields.get("content", ""))) for fields in parsed.entries]
    with transaction.atomic():
        book = Book.objects.create(owner_id=owner.pk, name=parsed.name, **parsed.fields)
        for entry in entries:
            entry.book = book
        Entry.objects.bulk_create(entries, batch_size=500)
    return book


@transaction.atomic
def copy_book(book: Book, owner: AbstractBaseUser, name: str = "") -> Book:
    """A private copy."""
    copy = Book.objects.create(
        owner_id=owner.pk,
        name=(name or book.name)[:200],
        description=book.description,
        resident=book.resident,
        by_meaning=book.by_meaning,
        extra=book.extra,
    )
    copy_entries(book.entries.all(), copy)
    return copy


@transaction.atomic
def copy_entries(entries: QuerySet[Entry], book: Book) -> int:
    copies = _renumbered(entries.defer(None), book)
    for entry in copies:
        entry.pk = None
    return len(Entry.objects.bulk_create(copies, batch_size=500))


@transaction.atomic
def move_entries(entries: QuerySet[Entry], book: Book) -> int:
    """They keep their ids, so chats in which they are resident keep them too."""
    leaving = entries.exclude(book=book)
    mark_changed(leaving.values_list("book_id", flat=True))
    return Entry.objects.bulk_update(
        _renumbered(leaving.defer(None).only("uid", "book"), book), ["book", "uid"], batch_size=200
    )


def _renumbered(entries: QuerySet[Entry], book: Book) -> list[Entry]:
    mark_changed([book.pk])
    result = list(entries.select_related(None).order_by("book_id", "uid"))
    for entry, uid in zip(result, count(book.next_uid()), strict=False):
        entry.book, entry.uid = book, uid
    return result


def flag_slow_keys(slow_keys: Iterable[tuple[int, str]]) -> None:
    """Tell each entry's author that a regex key ran out of time."""
    for entry_id, key in slow_keys:
        # A plain queryset, since the flag changes nothing that a compiled book holds.
        QuerySet(Entry).filter(pk=entry_id).exclude(slow_key=key).update(slow_key=key)
