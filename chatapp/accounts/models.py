from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    """A member. `is_superuser` marks an administrator."""

    overrides = models.JSONField(default=dict, blank=True)
    books = models.ManyToManyField("lorebook.Book", blank=True, related_name="users")
    time_zone = models.CharField(max_length=64, default="UTC")
    global_variables = models.JSONField(default=dict, blank=True)
