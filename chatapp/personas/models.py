from django.conf import settings
from django.db import models


class Persona(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="personas")
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    picture = models.CharField(max_length=100, blank=True)
    # Set when the description belongs inside the history instead of the head.
    depth = models.PositiveSmallIntegerField(null=True, blank=True)
    is_default = models.BooleanField(default=False)
    books = models.ManyToManyField("lorebook.Book", blank=True, related_name="personas")

    def __str__(self) -> str:
        return self.name
