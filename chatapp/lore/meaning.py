"""Finds the lore that a message describes without naming it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from chatapp.lore.meaning_model import ask_for_model
from lorebook.compiling import CompiledBook
from memory.models.vectors import Kind
from memory.search import background, relevance, shelf
from memory.search.documents import entry_document
from memory.search.values import Match

if TYPE_CHECKING:
    from chatapp.turns.setup import Setup


def suggest(setup: "Setup", text: str) -> list[int]:
    """The ids of the entries that the text clearly means, if any. The scanner has the last word on them."""
    if not (setup.settings.lore_by_meaning and text.strip()):
        return []
    return [match.id for match in relevance.clear_entries(search_entries(setup, text, relevance.FIELD))]


def search_entries(setup: "Setup", text: str, count: int) -> list[Match]:
    """The best of the entries that their authors let be found without a key, from all the chat's books."""
    speakers = f"{setup.user_name} {setup.char_name}"
    matches = [
        match
        for book in _indexes(_findable_books(setup), setup.settings.embedding_model)
        for match in book.search(text, speakers=speakers).strongest(count)
    ]
    return sorted(matches, key=lambda match: -match.strength)[:count]


def prepare(setup: "Setup") -> None:
    """Readies the model and the chat's books in the background."""
    model = setup.settings.embedding_model
    ask_for_model(model)
    if not (setup.settings.lore_by_meaning or setup.settings.agentic):
        return
    books = _findable_books(setup)

    def warm() -> None:
        for book in _indexes(books, model):
            book.keep_up()

    if books:
        background.soon((Kind.LORE, setup.chat.pk), warm)


def wait_until_ready(setup: "Setup") -> None:
    if books := _findable_books(setup) if setup.settings.lore_by_meaning or setup.settings.agentic else []:
        shelf.finish(_indexes(books, setup.settings.embedding_model), setup.settings.embedding_model)


def _findable_books(setup: "Setup") -> list[CompiledBook]:
    return [book.compiled for book in setup.books if book.compiled.findable_by_meaning]


def _indexes(books: list[CompiledBook], model: str) -> Iterator[shelf.Shelved]:
    for book in books:
        shelved = shelf.shelved(Kind.LORE, book.id, model)
        with shelved.lock:
            if shelved.seen is not book.findable_by_meaning:
                # An unchanged entry is the same object in the next version, so an edit touches only its own.
                known = {entry.id: entry for entry in shelved.seen or ()}
                changed = [entry for entry in book.findable_by_meaning if known.pop(entry.id, None) is not entry]
                documents = [entry_document(entry.id, entry.title, entry.keys, entry.content) for entry in changed]
                shelved.index.update(documents, removed=known)
                shelved.seen = book.findable_by_meaning
        yield shelved
