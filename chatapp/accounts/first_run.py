"""The one time that a visitor may make themselves the administrator."""

from django.conf import settings
from django.db import IntegrityError, transaction
from django.http import Http404, HttpRequest
from django.utils.crypto import salted_hmac

from chatapp.accounts.actions import open_account
from chatapp.accounts.models import Founding, User

PROXY_HEADERS = ("X-Forwarded-For", "Forwarded", "X-Real-IP")


def is_open() -> bool:
    return not (User.objects.exists() or Founding.objects.exists())


def token() -> str:
    """Derived from the site's secret, so that every web process agrees on it."""
    return salted_hmac("first run", "token", algorithm="sha256").hexdigest()[:24]


def needs_token(request: HttpRequest) -> bool:
    """A proxy or a tunnel lets the world reach a server that listens only on loopback."""
    return settings.FIRST_RUN_NEEDS_TOKEN or any(name in request.headers for name in PROXY_HEADERS)


@transaction.atomic
def found_site(user: User) -> User:
    try:
        Founding.objects.create(pk=1)
    except IntegrityError:
        raise Http404 from None
    user.is_superuser = True
    return open_account(user)
