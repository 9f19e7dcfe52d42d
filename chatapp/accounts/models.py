import secrets
from datetime import datetime, timedelta
from typing import Any

from axes.models import AccessAttempt
from django.contrib.auth.models import AbstractUser
from django.db import models
from django.urls import reverse
from django.utils import timezone


class User(AbstractUser):
    """A member. `is_superuser` marks an administrator."""

    overrides = models.JSONField(default=dict, blank=True)
    books = models.ManyToManyField("lorebook.Book", blank=True, related_name="users")
    time_zone = models.CharField(max_length=64, default="UTC")
    global_variables = models.JSONField(default=dict, blank=True)
    leaving = models.BooleanField(default=False)  # Closed, and waiting for its data to be deleted.

    _password: str | None  # Django keeps a newly set password here until it is saved.

    def save(self, *args: Any, **kwargs: Any) -> None:
        # Everyone edits their own lorebooks in the admin, which asks for this flag.
        self.is_staff = True
        if self._password is not None:
            # However a new password was set, it should work at once.
            AccessAttempt.objects.filter(username=self.username).delete()
        super().save(*args, **kwargs)


class Founding(models.Model):
    """The one row that records the first run. Its key keeps two visitors from both becoming the administrator."""

    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Founded {self.at:%Y-%m-%d}"


def _new_token() -> str:
    return secrets.token_urlsafe(24)


def _in_a_week() -> datetime:
    return timezone.now() + timedelta(days=7)


class Invitation(models.Model):
    """A link that creates one account."""

    token = models.CharField(max_length=40, unique=True, default=_new_token)
    note = models.CharField(max_length=100, blank=True)
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="invitations")
    expires = models.DateTimeField(default=_in_a_week)

    def __str__(self) -> str:
        return self.note or f"Invitation {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("accounts:join", args=[self.token])
