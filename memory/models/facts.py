from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

LONGEST_FACT = 500
LONGEST_NAME = 80
MOST_NAMES = 20
LONGEST_SUMMARY = 8000


class Store(models.Model):
    """What one character remembers of one story with one persona."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="stores")
    created = models.DateTimeField(default=timezone.now)
    # Rises with every change to its facts. In-process caches are keyed on it.
    version = models.PositiveBigIntegerField(default=0, editable=False)

    def __str__(self) -> str:
        return f"Store {self.pk}"


class Fact(models.Model):
    """One sentence. Change it through `memory.facts`, which keeps the derived fields true."""

    store = models.ForeignKey(Store, models.CASCADE, related_name="facts")
    text = models.TextField()  # Empty once the only chat that it came from is deleted.
    names = models.JSONField(default=list, blank=True)  # Whom and what it concerns, aliases included.
    date = models.DateField()  # When it was said.
    by_hand = models.BooleanField(default=False)  # A person wrote or reworded it.
    standing = models.BooleanField(default=False)  # It rests on no message, so it is live on every branch.
    pinned = models.BooleanField(default=False)
    secret = models.BooleanField(default=False)
    # A deleted fact keeps its row, so that it is recognised and turned away if it comes up again.
    deleted = models.BooleanField(default=False)
    # Everything that it replaces, however many steps back.
    supersedes = models.ManyToManyField("self", symmetrical=False, related_name="superseded_by", blank=True)

    fingerprint = models.CharField(max_length=32, editable=False)  # The same for repeats.
    live = models.BooleanField(default=True, editable=False)
    superseded = models.BooleanField(default=False, editable=False)
    revision = models.PositiveBigIntegerField(default=0, editable=False)  # The store's version when it last changed.

    class Meta:
        indexes = [
            models.Index(fields=["store", "revision"], name="changed_facts"),
            models.Index(fields=["store", "fingerprint"], name="repeated_facts"),
            models.Index(fields=["store", "-pinned", "-date", "-id"], name="listed_facts"),
            models.Index(fields=["store", "id"], condition=Q(pinned=True), name="pinned_facts"),
            models.Index(fields=["store", "id"], condition=Q(deleted=True) | Q(secret=True), name="withheld_facts"),
        ]

    def __str__(self) -> str:
        return f"Fact {self.pk}"


class Source(models.Model):
    """A message that a fact came from. A fact is live while all the sources of any one telling are."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="sources")
    telling = models.PositiveIntegerField(default=0)  # Counts the times that the fact came up.
    chat_id = models.BigIntegerField(db_index=True)
    message_id = models.BigIntegerField(db_index=True)
    live = models.BooleanField(default=True)  # On its chat's path, and neither hidden nor deleted.
    rewritten = models.BooleanField(default=False)  # Edited since, so it no longer vouches for the fact.

    def __str__(self) -> str:
        return f"Message {self.message_id} for fact {self.fact_id}"


class Summary(models.Model):
    """The story so far. It holds for the message at which it ends and for all that descend from it."""

    store = models.ForeignKey(Store, models.CASCADE, related_name="summaries")
    chat_id = models.BigIntegerField(db_index=True)
    message_id = models.BigIntegerField()
    depth = models.PositiveIntegerField()
    text = models.TextField()
    created = models.DateTimeField(default=timezone.now)
    # It may tell what the user has taken back, so it is held back until a person has read it.
    flagged = models.BooleanField(default=False)
    # Flagged for a message and not for a fact, so restoring a fact does not release it.
    outdated = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Summary {self.pk}"
