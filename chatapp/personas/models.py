from django.conf import settings
from django.db import models
from django.urls import reverse

from chatapp.characters.pictures import Pictured


class Persona(Pictured):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="personas")
    name = models.CharField(max_length=200)
    title = models.CharField(max_length=200, blank=True)  # Tells personas of one name apart. Never sent.
    description = models.TextField(blank=True)
    # Set when the description belongs inside the history instead of the head.
    depth = models.PositiveSmallIntegerField(null=True, blank=True)
    notes = models.TextField(blank=True)  # Never sent.
    is_default = models.BooleanField(default=False)
    books = models.ManyToManyField("lorebook.Book", blank=True, related_name="personas")
    fingerprint = models.CharField(max_length=64, blank=True, editable=False)  # Of what it was imported from.

    picture_route = "personas:picture"

    def __str__(self) -> str:
        return f"{self.name} ({self.title})" if self.title else self.name

    def get_absolute_url(self) -> str:
        return reverse("personas:edit", args=[self.pk])
