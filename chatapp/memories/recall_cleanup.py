"""Vectors point at their books, stores and chats by number alone, so no cascade takes them along."""

from typing import Any

from django.db.models import Model
from django.db.models.signals import post_delete

from memory.models.vectors import Kind
from memory.search import shelf

_KINDS = {"lorebook.Book": Kind.LORE, "memory.Store": Kind.FACTS, "chats.Chat": Kind.TURNS}


def _forget(sender: type[Model], instance: Model, **_: Any) -> None:
    shelf.forget(_KINDS[sender._meta.label], instance.pk)


for _label in _KINDS:
    post_delete.connect(_forget, sender=_label)
