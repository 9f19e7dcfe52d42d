from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.urls import reverse


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        if "HX-Request" not in request.headers:
            return super().handle_no_permission(request, view_func)
        # htmx would follow a redirect and swap the sign-in page into a corner of this one.
        page = urlsplit(request.headers.get("HX-Current-URL", "/"))._replace(scheme="", netloc="").geturl()
        return HttpResponse(
            status=401, headers={"HX-Redirect": f"{reverse('accounts:sign_in')}?{urlencode({'next': page})}"}
        )
