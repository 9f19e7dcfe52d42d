from django.conf import settings
from django.db import models


class Origin(models.Model):
    """What a chat, a book or a set of settings was imported from, so that importing it again changes nothing."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    fingerprint = models.CharField(max_length=64)
    name = models.CharField(max_length=200, blank=True)
    chat = models.OneToOneField("chats.Chat", models.CASCADE, null=True, blank=True, related_name="+")
    book = models.OneToOneField("lorebook.Book", models.CASCADE, null=True, blank=True, related_name="+")
    # A long chat is written in many short transactions, so that other people's replies need not wait for it.
    complete = models.BooleanField(default=True)

    class Meta:
        indexes = [models.Index(fields=["owner", "fingerprint"], name="origins")]

    def __str__(self) -> str:
        return self.name
