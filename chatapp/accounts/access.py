from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from chatapp.accounts.models import Invitation, User
from chatapp.accounts.requests import SignedInRequest


def administrators_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def checked(request: SignedInRequest, **arguments: Any) -> HttpResponse:
        if not request.user.is_superuser:
            raise Http404
        return view(request, **arguments)

    return checked


def access_member(administrator: User, user_id: int) -> User:
    """Someone else's account. Administrators do not manage their own, so the site always keeps one."""
    return get_object_or_404(User.objects.exclude(pk=administrator.pk), pk=user_id, leaving=False)


def open_invitations() -> QuerySet[Invitation]:
    """An invitation lasts only while whoever made it is still an administrator."""
    return Invitation.objects.filter(
        expires__gt=timezone.now(), invited_by__is_active=True, invited_by__is_superuser=True
    )
