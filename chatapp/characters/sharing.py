"""Sharing a character, and what happens to members' stories when that ends."""

from copy import copy
from typing import Any, TypeVar

from django.db import models, transaction
from django.db.models import Q, QuerySet

from chatapp.accounts.models import User
from chatapp.characters.access import books_of
from chatapp.characters.models import CardRemainder, Character, CharacterChoices
from chatapp.characters.pictures import copy_picture
from chatapp.chats.models import Chat
from chatapp.memories.models import Story
from chatapp.presets.models import Script
from chatapp.usage.models import Call
from lorebook.actions import copy_book

Row = TypeVar("Row", bound=models.Model)


def guests_of(character: Character) -> QuerySet[User]:
    """The people, other than its owner, who have a chat or memories with it."""
    chatting = Q(pk__in=Chat.objects.filter(character=character).values("owner"))
    remembered = Q(pk__in=Story.objects.filter(character=character, facts__deleted=False).values("owner"))
    return User.objects.filter(chatting | remembered).exclude(pk=character.owner_id)


@transaction.atomic
def set_shared(character: Character, shared: bool) -> None:
    if not shared:
        hand_over(character)
    character.shared = shared
    character.save(update_fields=["shared"])


@transaction.atomic
def hand_over(character: Character) -> None:
    """Moves each guest's chats, memories and choices to a copy of their own."""
    for guest in guests_of(character):
        theirs = copy_character(character, guest)
        for model in (Chat, Story):
            model.objects.filter(character=character, owner=guest).update(character=theirs)
        CharacterChoices.objects.filter(character=character, user=guest).update(character=theirs)
        Call.objects.filter(character=character, user=guest).update(character=theirs)
    character.choices.exclude(user=character.owner_id).delete()


def hand_over_all(owner: User) -> None:
    """Call before deleting an account."""
    for character in owner.characters.filter(shared=True):
        hand_over(character)


@transaction.atomic
def copy_character(character: Character, owner: User) -> Character:
    """A private copy. Books that the new owner does not own are copied too, since their sharing may end as well."""
    twin = _twin(character, owner=owner, shared=False, fingerprint="")
    twin.picture = copy_picture(character.picture)
    twin.save()
    for document in CardRemainder.objects.filter(character=character).values_list("document", flat=True):
        CardRemainder.objects.create(character=twin, document=document)
    Script.objects.bulk_create(_twin(script, owner=owner, character=twin) for script in character.scripts.all())
    for book in books_of(character):
        twin.books.add(book if book.owner_id == owner.pk else copy_book(book, owner))
    return twin


def _twin(row: Row, **changes: Any) -> Row:
    twin = copy(row)
    twin.pk, twin._state.adding = None, True
    for name, value in changes.items():
        setattr(twin, name, value)
    return twin
