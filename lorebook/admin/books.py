import json
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.utils.module_loading import import_string
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from lorebook.access import access_book, usable_books
from lorebook.actions import copy_book
from lorebook.admin.base import OwnedAdmin
from lorebook.admin.forms import BookForm
from lorebook.formats import write_world_info
from lorebook.models import Book, Entry, count_tokens
from lorebook.reasons import explain
from lorebook.values import Active, Scan, Skipped

# What a new book can be attached to by its address, as in `?character=7`, each with the book's relation to it.
HOLDERS = {"character": "characters", "persona": "personas", "chat": "chats"}
MAX_TRIAL_CHARACTERS = 100_000
MAX_TRIAL_ROWS = 200


class BookAdmin(OwnedAdmin):
    form = BookForm
    owner_path = "owner"
    list_display = ("entries_link", "entry_count", "token_count", "used_everywhere", "settings_link")
    list_display_links = None
    list_per_page = 30
    search_fields = ("name",)
    ordering = ("name", "pk")
    actions = ("use_everywhere", "stop_using_everywhere", "duplicate")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Book]:
        entries = Entry.objects.filter(book=OuterRef("pk")).values("book")
        return (
            usable_books(request.user)
            .defer("extra")
            .order_by(*self.ordering)
            .annotate(
                entry_count=Subquery(entries.annotate(total=Count("pk")).values("total")),
                token_count=Subquery(entries.annotate(total=Sum("tokens")).values("total")),
                everywhere=Exists(Book.objects.filter(pk=OuterRef("pk"), users=request.user.pk)),
            )
        )

    def get_fields(self, request: HttpRequest, obj: Book | None = None) -> list[str]:
        own = ["everywhere"] if self.has_change_permission(request, obj) else []
        sharing = ["shared"] if getattr(request.user, "is_superuser", False) else []
        return ["name", "description", *own, "resident", "by_meaning", *sharing]

    @admin.display(description=_("name"), ordering="name")
    def entries_link(self, book: Book) -> str:
        badge = format_html(' <span class="badge">{}</span>', _("shared")) if book.shared else ""
        return format_html('<a class="lore-title" href="{}">{}</a>{}', book.get_absolute_url(), book.name, badge)

    @admin.display(description=_("entries"), ordering="entry_count")
    def entry_count(self, book: Any) -> str:
        return f"{book.entry_count or 0:,}"

    @admin.display(description=_("tokens"), ordering="token_count")
    def token_count(self, book: Any) -> str:
        return f"{book.token_count or 0:,}"

    @admin.display(description=_("in all my chats"))
    def used_everywhere(self, book: Any) -> str:
        return format_html('<span class="badge accent">{}</span>', _("Yes")) if book.everywhere else str(_("No"))

    @admin.display(description=_("lorebook"))
    def settings_link(self, book: Book) -> str:
        return format_html(
            '<span><a class="lore-link" href="{}">{}</a> · <a class="lore-link" href="{}">{}</a></span>',
            *(reverse("admin:lorebook_book_change", args=[book.pk]), _("Settings")),
            *(reverse("admin:lorebook_book_export", args=[book.pk]), _("Export")),
        )

    @admin.action(description=_("Use in all my chats"))
    def use_everywhere(self, request: HttpRequest, books: QuerySet[Book]) -> None:
        for book in books:
            _set_everywhere(request, book, True)

    @admin.action(description=_("Stop using in all my chats"))
    def stop_using_everywhere(self, request: HttpRequest, books: QuerySet[Book]) -> None:
        for book in books:
            _set_everywhere(request, book, False)

    @admin.action(description=_("Make my own copy"))
    def duplicate(self, request: Any, books: QuerySet[Book]) -> None:
        for book in books:
            copy = copy_book(book, request.user, _("%(name)s (copy)") % {"name": book.name})
            messages.success(request, _("Made “%(name)s”.") % {"name": copy.name})

    def save_model(self, request: Any, obj: Book, form: BookForm, change: bool) -> None:
        obj.owner = request.user
        obj.save()
        _set_everywhere(request, obj, form.cleaned_data["everywhere"])
        for parameter, relation in HOLDERS.items():
            if not change and (wanted := request.GET.get(parameter, "")).isdecimal():
                holders = getattr(obj, relation)
                holders.add(*holders.model.objects.filter(pk=wanted, owner=request.user))

    def response_post_save_add(self, request: HttpRequest, obj: Book) -> HttpResponse:
        return HttpResponseRedirect(obj.get_absolute_url())

    response_post_save_change = response_post_save_add

    def get_deleted_objects(self, books: Any, request: HttpRequest) -> tuple[Any, ...]:
        """A summary, where Django would list every entry and every other member's use of a shared book."""
        counts = {
            Book._meta.verbose_name_plural: len(books),
            Entry._meta.verbose_name_plural: Entry.objects.filter(book__in=[book.pk for book in books]).count(),
        }
        forbidden = {Book._meta.verbose_name for book in books if not self.has_delete_permission(request, book)}
        return [book.name for book in books], counts, forbidden, []

    def get_custom_urls(self) -> Any:
        return (
            ("<int:book_id>/try/", "lorebook_book_try", self.try_view),
            ("<int:book_id>/export/", "lorebook_book_export", self.export_view),
        )

    def export_view(self, request: HttpRequest, book_id: int, model_admin: Any) -> HttpResponse:
        book = access_book(request.user, book_id)
        name = "".join(char if char.isprintable() and char not in '/\\:*?"<>|' else "_" for char in book.name[:60])
        return HttpResponse(
            json.dumps(write_world_info(book), ensure_ascii=False),
            content_type="application/json",
            headers={"Content-Disposition": content_disposition_header(True, f"{name}.json")},
        )

    def try_view(self, request: HttpRequest, book_id: int, model_admin: Any) -> HttpResponse:
        book = access_book(request.user, book_id)
        text = request.POST.get("text", "").replace("\r\n", "\n")
        context = {**self.admin_site.each_context(request), "title": _("Try it"), "book": book, "text": text}
        if len(text) > MAX_TRIAL_CHARACTERS:
            context["problem"] = _("The text may have at most 100,000 characters.")
        elif request.method == "POST":
            try:
                context |= _trial_results(import_string(settings.LOREBOOK_TRIAL)(request.user, book, text))
            except ValueError as error:  # A macro in the book ran away.
                context["problem"] = str(error)
        return TemplateResponse(request, "admin/lorebook/book/try.html", context)


def _set_everywhere(request: Any, book: Book, wanted: bool) -> None:
    (book.users.add if wanted else book.users.remove)(request.user)


def _trial_results(result: Scan) -> dict[str, Any]:
    def row(item: Active | Skipped) -> dict[str, Any]:
        return {
            "entry": item.entry,
            "why": capfirst(explain(item.reason.why, item.reason.detail)),
            "tokens": count_tokens(item.text) if isinstance(item, Active) else None,
        }

    return {
        "result": result,
        "fired": [row(item) for item in result.active[:MAX_TRIAL_ROWS]],
        "held_back": [row(item) for item in result.skipped[:MAX_TRIAL_ROWS]],
        "tokens": sum(count_tokens(item.text) for item in result.active),
    }
