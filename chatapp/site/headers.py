"""The content-security policy, and the other headers that guard every response."""

from collections.abc import Callable
from typing import TypeVar

from django.http import HttpRequest, HttpResponse, HttpResponseBase

Response = TypeVar("Response", bound=HttpResponseBase)
View = Callable[[HttpRequest], HttpResponse]

CSP = "Content-Security-Policy"
STRICT = {
    "default-src": "'self'",
    "img-src": "'self' data: blob:",
    # Cards colour their text. The sanitizer decides which properties survive.
    "style-src-attr": "'unsafe-inline'",
    "object-src": "'none'",
    "base-uri": "'none'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
}


def _policy(changes: dict[str, str]) -> str:
    return "; ".join(f"{directive} {sources}" for directive, sources in (STRICT | changes).items())


PAGE_POLICY = _policy({})
REMOTE_IMAGES_POLICY = _policy({"img-src": f"{STRICT['img-src']} https: http:"})
# Unfold's Alpine evaluates attributes and writes styles. The admin shows users' text only escaped, never as markup.
ADMIN_POLICY = _policy({"script-src": "'self' 'unsafe-eval'", "style-src": "'self' 'unsafe-inline'"})


def allow_remote_images(response: Response) -> Response:
    """For a page whose reader has allowed pictures from other sites."""
    response[CSP] = REMOTE_IMAGES_POLICY
    return response


def protective_headers(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault(CSP, ADMIN_POLICY if request.path.startswith("/admin/") else PAGE_POLICY)
        response.setdefault("Cache-Control", "private, no-cache")
        response["Cross-Origin-Resource-Policy"] = "same-origin"
        response["Permissions-Policy"] = "camera=(), microphone=(), geolocation=()"
        response["X-Robots-Tag"] = "noindex"
        return response

    return middleware
