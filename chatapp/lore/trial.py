"""The admin's Try it box: a text, scanned as the first message of a chat."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

from chatapp.accounts.models import User
from chatapp.characters.access import usable_characters
from chatapp.characters.models import Character
from chatapp.chats.models import Chat
from chatapp.lore import meaning
from chatapp.lore.scanning import scan_turn
from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.personas.access import default_persona
from chatapp.preferences.declared import Settings
from chatapp.preferences.resolve import settings_for
from chatapp.turns.setup import Setup
from lorebook.compiling import AttachedBook
from lorebook.library import compiled
from lorebook.models import Book
from lorebook.values import Scan


@dataclass(frozen=True)
class _TrialSetup(Setup):
    """Of a chat that is never saved, with one book and the user's own settings."""

    book: Book

    @cached_property
    def books(self) -> list[AttachedBook]:
        return [AttachedBook(compiled(self.book))]

    @cached_property
    def settings(self) -> Settings:
        return settings_for(self.user)


def try_text(user: User, book: Book, text: str) -> Scan:
    """As the user's default persona, with the first character that has the book."""
    character = usable_characters(user).filter(books=book).first() or Character(name="Character")
    setup = _TrialSetup(Chat(owner=user, character=character, persona=default_persona(user)), book)
    scope = Scope(char=setup.char_name, user=setup.user_name, fields=character.macro_fields, last_message=text)
    meaning.prepare(setup)
    return scan_turn(
        setup.books,
        settings=setup.settings,
        messages=[(setup.user_name, text)],
        message_count=1,
        replies_count=0,
        generation="normal",
        timers={},
        character=character,
        persona=setup.persona,
        authors_note="",
        context_tokens=None,
        expand=lambda authored: expand(authored, scope),
        rng=Random(),
        suggested=meaning.suggest(setup, text),
    )
