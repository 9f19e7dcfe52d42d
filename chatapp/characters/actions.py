"""Changes to characters."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.characters.archives import Unpacked
from chatapp.characters.cards import Card, card_of, read_card
from chatapp.characters.document import clean_tags
from chatapp.characters.errors import BadPicture
from chatapp.characters.models import CardRemainder, Character, CharacterChoices
from chatapp.characters.pictures import new_picture
from chatapp.characters.sharing import hand_over
from chatapp.presets.models import Script
from lorebook.access import own_books
from lorebook.actions import create_book
from lorebook.models import Book

STARTERS = Path(__file__).parent / "starters"


def import_card(user: User, file: IO[bytes]) -> Character:
    """Raises BadFile, and then leaves nothing behind."""
    return import_parsed_card(user, read_card(file))[0]


def import_parsed_card(
    user: User, card: Card, *, book: Book | None = None, tags: Iterable[str] = ()
) -> tuple[Character, bool]:
    """The character, and whether it is new. `book` stands in for the card's own. Adds to the card's remarks."""
    if known := user.characters.filter(fingerprint=card.fingerprint).first():
        if (merged := clean_tags([*known.tags, *tags])) != known.tags:
            known.tags = merged
            known.save(update_fields=["tags"])
        return known, False
    character = Character(owner=user, fingerprint=card.fingerprint, **card.fields)
    character.tags = clean_tags([*character.tags, *tags])
    try:
        _create(character, card, book, card.picture)
    except BadPicture as error:
        card.remarks.append(_("%(cause)s The card came in without it.") % {"cause": error})
        _create(character, card, book, None)
    return character, True


def _create(character: Character, card: Card, book: Book | None, picture: bytes | None) -> None:
    user = character.owner
    with new_picture(character, picture):
        character.save()
        CardRemainder.objects.create(character=character, document=card.document)
        if book is None and card.book:
            book = create_book(user, card.book)
        elif book is None and card.world and (book := own_books(user).filter(name=card.world).last()) is None:
            words = _("The card names the lorebook “%(name)s” but does not hold it. Import it and attach it.")
            card.remarks.append(words % {"name": card.world})
        if book is not None:
            character.books.add(book)
        Script.objects.bulk_create(
            Script(owner=user, character=character, position=position, **script.fields)
            for position, script in enumerate(card.scripts)
        )
        if card.favourite:
            choose(user, character, favourite=True)


def add_starters(user: User) -> list[Character]:
    """Gives the user their own copies of the characters that come with the site."""
    import yaml

    cards = (
        card_of(Unpacked(yaml.safe_load(path.read_bytes()), path.with_suffix(".webp").read_bytes()))
        for path in sorted(STARTERS.glob("*.yaml"), reverse=True)
    )
    return [import_parsed_card(user, card)[0] for card in cards]


def choose(user: User, character: Character, **choices: Any) -> None:
    CharacterChoices.objects.update_or_create(user=user, character=character, defaults=choices)


def books_only_of(character: Character) -> QuerySet[Book]:
    """The owner's books that nothing but this character uses."""
    unused = character.books.filter(owner=character.owner_id, shared=False, users=None, personas=None)
    others = Character.books.through.objects.exclude(character=character).values("book")
    return unused.exclude(pk__in=others).exclude(chats__character__in=Character.objects.exclude(pk=character.pk))


@transaction.atomic
def delete_character(character: Character, *, with_books: bool = False) -> None:
    """Deletes it with its owner's chats and memories of it. Other people keep theirs, on a copy."""
    hand_over(character)
    if with_books:
        books_only_of(character).delete()
    character.delete()
