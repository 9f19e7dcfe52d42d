"""What a person sees when a request fails: a page, or for htmx a sentence to show in passing."""

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from chatapp.site import limits


def _error(request: HttpRequest, status: int, heading: str, words: str) -> HttpResponse:
    if "HX-Request" in request.headers:
        return HttpResponse(words, status=status, content_type="text/plain; charset=utf-8")
    # Rendered without the context processors, so that it needs no database.
    context = {"heading": heading, "words": words, "request": request, "csrf_token": ""}
    return HttpResponse(render_to_string("site/error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    excesses: dict[type, str] = {
        RequestDataTooBig: _("A form may hold at most %(limit)d MB of text.")
        % {"limit": limits.FORM_BYTES // limits.MB},
        TooManyFieldsSent: _("A form may hold at most %(limit)d fields.") % {"limit": limits.FORM_FIELDS},
        TooManyFilesSent: _("Send at most %(limit)d files at a time.") % {"limit": limits.UPLOAD_FILES},
    }
    if words := excesses.get(type(exception)):
        return _error(request, 413, _("That is too much at once"), words)
    return _error(request, 400, _("That did not arrive whole"), _("Go back, reload the page and try again."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, 403, _("Not allowed"), _("Your account may not do that."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    words = _("Nothing was changed. Reload the page and try again; this site needs its cookies.")
    return _error(request, 403, _("That page was out of date"), words)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, 404, _("There is no such page"), _("It was deleted, or it belongs to someone else."))


def too_many_requests(request: HttpRequest) -> HttpResponse:
    response = _error(request, 429, _("Too many requests"), _("That was too many requests. Try again in a minute."))
    response["Retry-After"] = "60"
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    words = _("The server could not finish that. Try again; if it keeps failing, its log says why.")
    return _error(request, 500, _("Something went wrong"), words)
