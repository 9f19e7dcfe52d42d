from django.conf import settings
from django.db import models


class Store(models.Model):
    """What one character remembers of one story with one persona."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="stores")
    # Rises with every change to its facts. In-process caches are keyed on it.
    version = models.PositiveBigIntegerField(default=0, editable=False)

    def __str__(self) -> str:
        return f"Store {self.pk}"
