"""What the pages of books and of entries share: whose rows they show, and the way back to the site."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin

from lorebook.models import Book, Entry

View = Callable[..., HttpResponse]
_SESSION_KEY = "lorebook_back"


class OwnedAdmin(ModelAdmin):  # type: ignore[misc]
    """Rows of shared books can be read. All else needs the owner."""

    owner_path: str
    view_on_site = False
    show_full_result_count = False
    list_max_show_all = 0
    warn_unsaved_form = True

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: Book | Entry | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Book | Entry | None = None) -> bool:
        return obj is None or (obj.book if isinstance(obj, Entry) else obj).owner_id == request.user.pk

    has_delete_permission = has_change_permission

    def own_part(self, request: HttpRequest, chosen: QuerySet[Any]) -> QuerySet[Any]:
        if chosen.exclude(**{self.owner_path: request.user.pk}).exists():
            messages.warning(request, _("Shared lorebooks were left as they are. Make a copy to change one."))
        return chosen.filter(**{self.owner_path: request.user.pk})

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        row = self.get_object(request, object_id)
        if row is None or not self.has_change_permission(request, row):
            raise Http404
        return super().history_view(request, object_id, extra_context)

    def _get_obj_does_not_exist_redirect(self, request: HttpRequest, opts: Any, object_id: str) -> HttpResponse:
        raise Http404

    def get_urls(self) -> list[URLPattern]:
        patterns: list[URLPattern] = super().get_urls()
        for pattern in patterns:
            pattern.callback = _with_way_back(pattern.callback)
        return patterns


def _with_way_back(view: View) -> View:
    """`?back=PATH` shows a Back link for the rest of the visit, and Save on that very page returns there."""

    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        query = request.GET.copy()
        back = query.pop("back", [""])[-1]
        request.GET = query  # type: ignore[assignment]  # A list would take `back` for a filter.
        if not (back.startswith("/") and url_has_allowed_host_and_scheme(back, allowed_hosts=None)):
            back = ""
        came_from_admin = urlsplit(request.headers.get("Referer", "")).path.startswith(reverse("admin:index"))
        if (back or not came_from_admin) and request.session.get(_SESSION_KEY, "") != back:
            request.session[_SESSION_KEY] = back
        response = view(request, *args, **kwargs)
        if isinstance(response, TemplateResponse) and response.context_data is not None:
            response.context_data["back"] = request.session.get(_SESSION_KEY)
        elif back and "_save" in request.POST and "object_id" in kwargs and isinstance(response, HttpResponseRedirect):
            return HttpResponseRedirect(back)
        return response

    return wrapper
