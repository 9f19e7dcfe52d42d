from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.template.response import TemplateResponse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django_stubs_ext import StrOrPromise
from unfold.widgets import UnfoldAdminSelectWidget

from lorebook.access import access_book, own_books, usable_books
from lorebook.actions import copy_entries, move_entries
from lorebook.admin.base import OwnedAdmin
from lorebook.admin.filters import BookFilter, KindFilter, ResidencyFilter
from lorebook.admin.forms import EntryForm
from lorebook.models import Book, Entry

MAX_LISTED_FOR_DELETION = 50


def _folded(title: StrOrPromise, *fields: str | tuple[str, ...]) -> tuple[StrOrPromise, dict[str, Any]]:
    return title, {"classes": ["collapse"], "fields": fields}


def _bulk_change(name: str, label: StrOrPromise, **changes: Any) -> Callable[..., None]:
    def change(page: "EntryAdmin", request: HttpRequest, entries: QuerySet[Entry]) -> None:
        count = page.own_part(request, entries).update(**changes)
        messages.success(request, ngettext("Changed %(n)d entry.", "Changed %(n)d entries.", count) % {"n": count})

    change.__name__ = name
    return admin.action(change, description=label)


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


class EntryAdmin(OwnedAdmin):
    form = EntryForm
    owner_path = "book__owner"
    fieldsets = (
        (None, {"fields": ("title", "keys", "content", "enabled", "constant", "resident", "by_meaning", "book")}),
        _folded(
            _("Matching"),
            *("secondary_keys", "logic", "selective", "scan_depth", "case_sensitive", "whole_words", "also_scan"),
        ),
        _folded(_("Place and budget"), "order", "position", "depth", "role", "outlet", "ignore_budget"),
        _folded(_("Recursion"), "exclude_recursion", "prevent_recursion", "recursion_level"),
        _folded(
            _("Chance and groups"),
            *("probability", "use_probability", "group", "group_override", "group_weight", "group_scoring"),
        ),
        _folded(_("Timers"), "sticky", "cooldown", "delay"),
        _folded(_("Filters"), "triggers", "filter_names", "filter_tags", "filter_excludes"),
    )
    list_display = ("summary", "key_list", "order", "tokens")
    list_filter = (BookFilter, "enabled", KindFilter, ResidencyFilter, "position")
    list_per_page = 30
    search_fields = ("title", "keys", "secondary_keys", "content")
    search_help_text = _("Search titles, keys and content")
    show_facets = admin.ShowFacets.NEVER
    ordering = ("book_id", "uid")
    actions = (
        _bulk_change("enable", _("Enable"), enabled=True),
        _bulk_change("disable", _("Disable"), enabled=False),
        _bulk_change("make_resident", _("Make resident"), resident=True),
        _bulk_change("make_passing", _("Make non-resident"), resident=False),
        _bulk_change("follow_book", _("Residency as the lorebook"), resident=None),
        _bulk_change("find_by_meaning", _("Find by meaning too"), by_meaning=True),
        _bulk_change("find_by_keys", _("Find by keys only"), by_meaning=False),
        "duplicate",
        "move",
        "copy",
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Entry]:
        return Entry.objects.filter(book__in=usable_books(request.user)).defer("extra")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        # Without the pop-up links that Django wraps around a relation.
        if db_field.name == "book":
            return _book_choice(request)
        return super().formfield_for_dbfield(db_field, request, **options)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """A new entry goes to the book whose list it was added from."""
        listed = QueryDict(request.GET.get("_changelist_filters", "")).get("book")
        return {"book": request.GET.get("book", listed)}

    @admin.display(description=_("entry"), ordering="title")
    def summary(self, entry: Entry) -> str:
        badges = [
            (not entry.enabled, "warning", _("disabled")),
            (entry.constant, "accent", _("constant")),
            (entry.resident is True, "", _("resident")),
            (entry.resident is False, "", _("not resident")),
            (bool(entry.slow_key), "error", _("slow key")),
        ]
        return format_html(
            '<span class="lore-title">{}</span>{}<span class="lore-excerpt">{}</span>',
            _shortened(str(entry), 80),
            format_html_join("", ' <span class="badge {}">{}</span>', (badge[1:] for badge in badges if badge[0])),
            _shortened(entry.content, 140),
        )

    @admin.display(description=_("keys"))
    def key_list(self, entry: Entry) -> str:
        return _shortened(", ".join(entry.keys), 80)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        context: dict[str, Any] = {"title": _("All entries")}
        if wanted := request.GET.get("book"):
            if not (wanted.isdecimal() and len(wanted) < 19):
                raise Http404
            book = access_book(request.user, int(wanted))
            own = book.owner_id == request.user.pk
            slow = book.entries.exclude(slow_key="").exists()
            context = {"title": book.name, "book": book, "own": own, "has_slow_keys": own and slow}
        return super().changelist_view(request, context)

    def response_post_save_add(self, request: HttpRequest, obj: Entry) -> Any:
        if "_changelist_filters" in request.GET:
            return super().response_post_save_add(request, obj)
        return HttpResponseRedirect(obj.book.get_absolute_url())

    response_post_save_change = response_post_save_add

    def get_deleted_objects(self, entries: Any, request: HttpRequest) -> tuple[Any, ...]:
        foreign = Book.objects.filter(pk__in={entry.book_id for entry in entries}).exclude(owner=request.user.pk)
        names = [str(entry) for entry in entries[:MAX_LISTED_FOR_DELETION]]
        forbidden = {Entry._meta.verbose_name} if foreign.exists() else set()
        return names, {Entry._meta.verbose_name_plural: len(entries)}, forbidden, []

    @admin.action(description=_("Duplicate"))
    def duplicate(self, request: HttpRequest, entries: QuerySet[Entry]) -> None:
        own = self.own_part(request, entries)
        books = Book.objects.filter(pk__in=own.values("book"))
        _report_copies(request, sum(copy_entries(own.filter(book=book), book) for book in books))

    @admin.action(description=_("Move to another lorebook…"))
    def move(self, request: HttpRequest, entries: QuerySet[Entry]) -> HttpResponse | None:
        if not isinstance(target := self._ask_for_book(request, entries, _("Move entries")), Book):
            return target
        count = move_entries(self.own_part(request, entries), target)
        messages.success(request, ngettext("Moved %(n)d entry.", "Moved %(n)d entries.", count) % {"n": count})
        return None

    @admin.action(description=_("Copy to another lorebook…"))
    def copy(self, request: HttpRequest, entries: QuerySet[Entry]) -> HttpResponse | None:
        if not isinstance(target := self._ask_for_book(request, entries, _("Copy entries")), Book):
            return target
        _report_copies(request, copy_entries(entries, target))
        return None

    def _ask_for_book(self, request: HttpRequest, entries: QuerySet[Entry], title: StrOrPromise) -> Book | HttpResponse:
        form = forms.Form(request.POST if "target" in request.POST else None)
        form.fields["target"] = forms.ModelChoiceField(own_books(request.user).order_by("name"), label=_("To"))
        if form.is_valid():
            book: Book = form.cleaned_data["target"]
            return book
        repeated = ("action", "select_across", ACTION_CHECKBOX_NAME)
        context = {
            **self.admin_site.each_context(request),
            "title": title,
            "form": form,
            "count": entries.count(),
            "selection": [(name, value) for name in repeated for value in request.POST.getlist(name)],
        }
        return TemplateResponse(request, "admin/lorebook/entry/choose_book.html", context)


def _book_choice(request: HttpRequest) -> forms.Field:
    books = own_books(request.user).only("name", "owner").order_by("name")
    return forms.ModelChoiceField(books, label=_("Lorebook"), widget=UnfoldAdminSelectWidget)


def _report_copies(request: HttpRequest, count: int) -> None:
    messages.success(request, ngettext("Made %(n)d copy.", "Made %(n)d copies.", count) % {"n": count})
