"""Changes to books."""

from collections.abc import Iterable

from django.contrib.auth.models import AbstractBaseUser
from django.db import transaction
from django.db.models import F, Min, QuerySet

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
    mark_changed([book.pk])
    copies = list(entries.defer(None).order_by("book_id", "uid"))
    for uid, entry in enumerate(copies, book.next_uid()):
        entry.pk, entry.book, entry.uid = None, book, uid
    return len(Entry.objects.bulk_create(copies, batch_size=500))


@transaction.atomic
def move_entries(entries: QuerySet[Entry], book: Book) -> int:
    """They keep their ids, so chats in which they are resident keep them too."""
    mark_changed([book.pk])
    sources = entries.exclude(book=book).order_by().values_list("book_id").annotate(Min("uid"))
    return sum(
        entries.filter(book=source).update(book=book, uid=F("uid") - lowest + book.next_uid())
        for source, lowest in list(sources)
    )


def flag_slow_keys(slow_keys: Iterable[tuple[int, str]]) -> None:
    """Tell each entry's author that a regex key ran out of time."""
    for entry_id, key in slow_keys:
        # A plain queryset, since the flag changes nothing that a compiled book holds.
        QuerySet(Entry).filter(pk=entry_id).exclude(slow_key=key).update(slow_key=key)
