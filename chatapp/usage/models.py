from decimal import Decimal

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Purpose(models.TextChoices):
    REPLY = "reply", _("Replies")
    DRAFT = "draft", _("Drafts of your line")
    EXTRACTION = "extraction", _("Remembering facts")
    SUMMARY = "summary", _("Summaries")
    WARMING = "warming", _("Warming the cache")
    PROBE = "probe", _("Probes")
    TEST = "test", _("Connection tests")


class Call(models.Model):
    """One request to a model. The row is written before the request leaves, and outlives its chat."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="calls", db_index=False)
    purpose = models.CharField(max_length=20, choices=Purpose)
    started = models.DateTimeField(default=timezone.now)
    day = models.DateField()  # In the user's time zone.
    ended = models.DateTimeField(null=True, blank=True)  # Empty while it runs, and for good if its process died.
    problem = models.CharField(max_length=20, blank=True)

    connection = models.ForeignKey("connections.Connection", models.SET_NULL, null=True, related_name="calls")
    provider = models.CharField(max_length=40)
    model = models.CharField(max_length=300)
    free = models.BooleanField(default=False)
    character = models.ForeignKey("characters.Character", models.SET_NULL, null=True, related_name="+")
    chat = models.ForeignKey("chats.Chat", models.SET_NULL, null=True, related_name="calls", db_index=False)
    # Unconstrained, so that deleting a long chat need not load its messages. It means nothing once `chat` is empty.
    message = models.ForeignKey("chats.Message", models.DO_NOTHING, null=True, db_constraint=False, related_name="+")

    # Empty is unknown, not zero.
    prompt = models.PositiveIntegerField(null=True)
    cached = models.PositiveIntegerField(null=True)
    written = models.PositiveIntegerField(null=True)
    output = models.PositiveIntegerField(null=True)
    thinking = models.PositiveIntegerField(null=True)
    cost = models.DecimalField(max_digits=18, decimal_places=9, null=True)
    saved = models.DecimalField(max_digits=18, decimal_places=9, default=Decimal(0))  # Against no cache at all.
    estimated = models.BooleanField(default=True)  # The provider has not given all of prompt, output and cost.

    class Meta:
        indexes = [
            # Holds all that limits and charts add up, in the order of their groups, so they never read the table.
            models.Index(
                fields=[
                    *("user", "day", "character", "purpose"),
                    *("connection", "cost", "saved", "prompt", "cached", "output", "estimated"),
                ],
                name="call_totals",
            ),
            models.Index(fields=["user", "id"], name="calls_of_user"),
            models.Index(fields=["chat", "id"], name="calls_of_chat"),
        ]

    def __str__(self) -> str:
        return f"Call {self.pk}"

    @property
    def cached_share(self) -> float | None:
        return self.cached / self.prompt if self.prompt and self.cached is not None else None
