"""The books that a chat draws on."""

from chatapp.accounts.models import User
from chatapp.characters.models import Character
from chatapp.chats.models import Chat
from chatapp.personas.models import Persona
from lorebook.compiling import AttachedBook
from lorebook.library import compiled
from lorebook.models import Book
from lorebook.values import Source

__all__ = ["AttachedBook", "books_for"]

# Written out, since every turn runs it and the ORM is slow to build a union.
_ATTACHED = """
    SELECT book.id, book.name, book.version, book.resident, book.by_meaning, link.source
    FROM lorebook_book book JOIN (
        SELECT book_id, 0 AS source FROM chats_chat_books WHERE chat_id = %(chat)s
        UNION ALL SELECT book_id, 1 FROM personas_persona_books WHERE persona_id = %(persona)s
        UNION ALL SELECT book_id, 2 FROM characters_character_books WHERE character_id = %(character)s
        UNION ALL SELECT book_id, 3 FROM accounts_user_books WHERE user_id = %(user)s
    ) link ON link.book_id = book.id
    WHERE book.shared OR book.owner_id = %(user)s OR (link.source = 2 AND book.owner_id = %(author)s)
    ORDER BY link.source, book.id
"""
_SOURCES = (Source.CHAT, Source.PERSONA, Source.CHARACTER, Source.USER)


def books_for(chat: Chat | None, persona: Persona | None, character: Character, user: User) -> list[AttachedBook]:
    """Each book once, in one query. A shared character brings its author's books, shared or not."""
    holders = {
        "chat": chat.pk if chat else None,
        "persona": persona.pk if persona else None,
        "character": character.pk,
        "author": character.owner_id,
        "user": user.pk,
    }
    attached: dict[int, AttachedBook] = {}
    for book in Book.objects.raw(_ATTACHED, holders):
        if book.pk not in attached:
            attached[book.pk] = AttachedBook(compiled(book), _SOURCES[vars(book)["source"]])
    return list(attached.values())
