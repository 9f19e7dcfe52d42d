import pytest

from lorebook.actions import move_entries
from lorebook.library import compiled
from lorebook.models import Book, Entry


@pytest.fixture
def book(bob):
    book = Book.objects.create(owner=bob, name="Marsh")
    for key in ("bell", "ferry"):
        Entry.objects.create(book=book, keys=[key], content=key)
    return Book.objects.get(pk=book.pk)


def contents(book):
    return [entry.content for entry in compiled(Book.objects.get(pk=book.pk)).entries.values()]


def test_a_compiled_book_is_reused_without_a_query(book, django_assert_num_queries):
    first = compiled(book)
    with django_assert_num_queries(0):
        assert compiled(book) is first


def test_every_kind_of_change_reaches_the_compiled_book(book):
    assert contents(book) == ["bell", "ferry"]
    entry = book.entries.first()
    entry.content = "saved"
    entry.save(update_fields=["content"])
    assert contents(book) == ["saved", "ferry"]
    book.entries.filter(content="ferry").update(content="updated")
    assert contents(book) == ["saved", "updated"]
    entry.delete()
    assert contents(book) == ["updated"]
    book.entries.all().delete()
    assert contents(book) == []


def test_a_move_changes_both_books(book):
    other = Book.objects.create(owner=book.owner, name="Other")
    Entry.objects.create(book=other, content="own")
    assert (contents(book), contents(other)) == (["bell", "ferry"], ["own"])
    move_entries(book.entries.filter(content="bell"), other)
    assert (contents(book), contents(other)) == (["ferry"], ["bell", "own"])
    entry = book.entries.get()
    entry.book = other
    entry.save()
    assert (contents(book), contents(other)) == ([], ["bell", "ferry", "own"])


def test_saving_a_stale_book_row_does_not_bring_back_old_entries(book):
    compiled(book)
    book.entries.update(content="new")
    book.save()
    assert contents(book) == ["new", "new"]
