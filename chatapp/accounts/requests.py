from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from chatapp.accounts.models import User
from chatapp.preferences.declared import Settings


class SignedInRequest(HttpRequest):
    """For type annotations: what the middleware has put on a request that reaches a view."""

    user: User
    htmx: HtmxDetails
    preferences: Settings
