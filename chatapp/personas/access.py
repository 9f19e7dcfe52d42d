from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.personas.models import Persona


def usable_personas(user: User) -> QuerySet[Persona]:
    return Persona.objects.filter(owner=user).order_by("-is_default", "name", "pk")


def access_persona(user: User, persona_id: int) -> Persona:
    return get_object_or_404(usable_personas(user), pk=persona_id)


def default_persona(user: User) -> Persona | None:
    return Persona.objects.filter(owner=user, is_default=True).first()
