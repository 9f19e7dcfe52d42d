"""Who may reach a book. An administrator has no more reach than a member."""

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from lorebook.models import Book

Visitor = AbstractBaseUser | AnonymousUser


def own_books(user: Visitor) -> QuerySet[Book]:
    return Book.objects.filter(owner=user.pk)


def usable_books(user: Visitor) -> QuerySet[Book]:
    return Book.objects.filter(Q(owner=user.pk) | Q(shared=True))


def access_book(user: Visitor, book_id: int, *, edit: bool = False) -> Book:
    return get_object_or_404(own_books(user) if edit else usable_books(user), pk=book_id)
