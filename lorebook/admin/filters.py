from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from lorebook.access import usable_books
from lorebook.models import Entry


class BookFilter(admin.SimpleListFilter):
    title = _("lorebook")
    parameter_name = "book"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        """Only the open book: the list of books is the place to choose another, and it may be long."""
        books = usable_books(request.user).filter(pk=self._book_id())
        return list(books.values_list("pk", "name"))

    def queryset(self, request: HttpRequest, queryset: QuerySet[Entry]) -> QuerySet[Entry]:
        return queryset.filter(book=self._book_id()) if self.value() else queryset

    def _book_id(self) -> int:
        return int(value) if (value := self.value() or "").isdecimal() and len(value) < 19 else 0


class KindFilter(admin.SimpleListFilter):
    title = _("kind")
    parameter_name = "kind"
    kinds = {
        "constant": (_("Constant"), Q(constant=True)),
        "keyed": (_("With keys"), Q(constant=False) & ~Q(keys=[])),
        "keyless": (_("Without keys"), Q(constant=False, keys=[])),
        "grouped": (_("In a group"), ~Q(group="")),
        "timed": (_("With a timer"), Q(sticky__gt=0) | Q(cooldown__gt=0) | Q(delay__gt=0)),
        "slow": (_("With a key that took too long"), ~Q(slow_key="")),
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(name, label) for name, (label, _condition) in self.kinds.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Entry]) -> QuerySet[Entry]:
        return queryset.filter(self.kinds[kind][1]) if (kind := self.value()) in self.kinds else queryset


class ResidencyFilter(KindFilter):
    title = _("residency")
    parameter_name = "residency"
    kinds = {
        "yes": (_("Resident"), Q(resident=True)),
        "no": (_("Not resident"), Q(resident=False)),
        "book": (_("As the lorebook"), Q(resident=None)),
    }
