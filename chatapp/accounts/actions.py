"""Opening and closing accounts."""

from django.db import transaction

from chatapp.accounts.models import User
from chatapp.personas.models import Persona


@transaction.atomic
def open_account(user: User) -> User:
    """Saves a new user, with what a first chat needs."""
    user.save()
    Persona.objects.create(owner=user, name=user.username, is_default=True)
    return user
