from django.conf import settings
from django.db import models


class Book(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="own_books")
    name = models.CharField(max_length=200)
    shared = models.BooleanField(default=False)
    # Rises with every change to the book or its entries. In-process caches are keyed on it.
    version = models.PositiveBigIntegerField(default=0, editable=False)

    def __str__(self) -> str:
        return self.name
