from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.characters.models import Character, CharacterChoices
from chatapp.site.queries import CompiledOnce
from lorebook.models import Book


def usable_characters(user: User) -> QuerySet[Character]:
    return Character.objects.filter(Q(owner=user) | Q(shared=True))


def access_character(user: User, character_id: int, *, edit: bool = False) -> Character:
    """Anyone may read and chat with a shared character. Only its owner may change it."""
    return get_object_or_404(Character.objects.filter(owner=user) if edit else usable_characters(user), pk=character_id)


def choices_for(user: User, character: Character) -> CharacterChoices:
    """The user's choices, unsaved if they have made none."""
    chosen = _choices.first(user.pk, character.pk or 0)
    return chosen or CharacterChoices(user=user, character=character)


def books_of(character: Character) -> QuerySet[Book]:
    """The card's books, less any of another owner that are no longer shared."""
    return character.books.filter(Q(owner=character.owner_id) | Q(shared=True)).order_by("pk")


@CompiledOnce
def _choices(user_id: int, character_id: int) -> QuerySet[CharacterChoices]:
    return CharacterChoices.objects.filter(user=user_id, character=character_id)
