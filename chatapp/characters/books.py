"""Attaching lorebooks, as the pages of characters and personas both do."""

from typing import Any

from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import redirect

from chatapp.accounts.models import User
from chatapp.accounts.requests import SignedInRequest
from chatapp.characters.models import Character
from chatapp.personas.models import Persona
from lorebook.access import access_book, usable_books


def posted_id(value: str | None) -> int:
    if not (value and value.isdecimal() and len(value) < 19):
        raise Http404
    return int(value)


def books_context(user: User, holder: Character | Persona) -> dict[str, Any]:
    visible = holder.books.filter(pk__in=usable_books(holder.owner)).only("name", "owner", "shared")
    attached = list(visible.annotate(count=Count("entries")).order_by("name"))
    others = usable_books(user).exclude(pk__in=[book.pk for book in attached]).order_by("name")
    return {"books": attached, "other_books": others.values_list("pk", "name")}


def change_books(request: SignedInRequest, holder: Character | Persona) -> HttpResponse:
    if "detach" in request.POST:
        holder.books.remove(posted_id(request.POST["detach"]))
    else:
        holder.books.add(access_book(request.user, posted_id(request.POST.get("attach"))))
    return redirect(f"{holder.get_absolute_url()}#books")
