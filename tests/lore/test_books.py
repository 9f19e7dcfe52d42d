from chatapp.characters.models import Character
from chatapp.chats.models import Chat
from chatapp.lore.books import books_for
from chatapp.lore.options import scan_settings
from chatapp.personas.models import Persona
from chatapp.preferences.declared import Settings
from lorebook.models import Book


def test_books_come_from_chat_persona_character_and_user_in_one_query(bob, django_assert_num_queries):
    character = Character.objects.create(owner=bob, name="Tobin")
    persona = Persona.objects.create(owner=bob, name="Mira")
    chat = Chat.objects.create(owner=bob, character=character)
    for name, holder in {"user": bob, "character": character, "persona": persona, "chat": chat}.items():
        holder.books.add(Book.objects.create(owner=bob, name=name))
    bob.books.add(*chat.books.all())
    books_for(chat, persona, character, bob)
    with django_assert_num_queries(1):
        books = books_for(chat, persona, character, bob)
    assert [(book.compiled.name, book.source) for book in books] == [
        (name, name) for name in ("chat", "persona", "character", "user")
    ]


def test_a_book_that_is_no_longer_shared_drops_out_unless_its_authors_character_brings_it(alice, bob):
    character = Character.objects.create(owner=alice, name="Tobin", shared=True)
    character.books.add(Book.objects.create(owner=alice, name="The card's"))
    bob.books.add(
        Book.objects.create(owner=alice, name="Withdrawn"), Book.objects.create(owner=alice, name="Shared", shared=True)
    )
    assert [book.compiled.name for book in books_for(None, None, character, bob)] == ["The card's", "Shared"]


def test_the_budget_is_a_share_of_the_context_under_the_cap():
    assert scan_settings(Settings(), 8000).budget == 2000
    assert scan_settings(Settings(lore_budget_cap=500), 8000).budget == 500
