import shutil
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver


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


def uploads_folder() -> Path:
    """Holds a folder for each waiting import, whose name begins with its owner's id."""
    return Path(settings.DATA_DIR) / "imports"


@receiver(post_delete, sender=settings.AUTH_USER_MODEL)
def _remove_waiting_uploads(instance: models.Model, **signal: Any) -> None:
    for folder in uploads_folder().glob(f"{instance.pk}-*"):
        shutil.rmtree(folder, ignore_errors=True)
