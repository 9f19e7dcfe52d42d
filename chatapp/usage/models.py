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
    answer = models.CharField(max_length=16, blank=True)  # A fingerprint of what the model wrote.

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


class Cause(models.TextChoices):
    NONE = "", _("Nothing changed")
    FIRST = "first", _("First request")
    SWIPE = "swipe", _("Asked again")
    TAIL = "tail", _("Tail")
    WINDOW = "window", _("Window moved")
    BRANCH = "branch", _("Swipe or branch")
    EDITED = "edited", _("Edited")
    REMOVED = "removed", _("Removed")
    ADDED = "added", _("Added")
    MOVED = "moved", _("Moved")
    RELEASED = "released", _("Released")
    PLACED = "placed", _("Placed as authored")
    REPLY = "reply", _("Last reply changed")
    CONNECTION = "connection", _("Other connection")
    MODEL = "model", _("Other model")
    THINKING = "thinking", _("Thinking switched")
    TOOLS = "tools", _("Tools switched")
    LAYOUT = "layout", _("Other layout")


class Trace(models.Model):
    """The cache inspector's record of one request, against the chat's previous one. It holds no text."""

    call = models.OneToOneField(Call, models.CASCADE, related_name="trace")
    chat_hash = models.CharField(max_length=16)
    layout = models.CharField(max_length=10)
    conditions = models.JSONField()  # Fingerprints of `causes.CONDITIONS`.

    # A chat's newest trace lists all its sections. Older ones keep only how they differ from the next, but for one in
    # every so many, which ends the walk back.
    marks = models.JSONField()
    whole = models.BooleanField(default=True)
    since_whole = models.PositiveIntegerField(default=0)
    stable = models.PositiveIntegerField()  # How many sections come before the tail.
    size = models.PositiveIntegerField()  # In characters.
    ratio = models.FloatField()  # Characters to a token, by the provider's count once it is in.

    cause = models.CharField(max_length=12, choices=Cause, blank=True)
    kind = models.CharField(max_length=40, blank=True)  # The section that the cause concerns.
    source = models.TextField(blank=True)

    # In tokens.
    matched = models.PositiveIntegerField(default=0)  # The start that it shares with the previous request.
    cacheable = models.PositiveIntegerField(default=0)  # What the provider's rules make of that.
    predicted = models.PositiveIntegerField(default=0)  # The same, or nothing after a long pause.
    resent = models.PositiveIntegerField(default=0)  # Sent before, but after the first change.
    expired = models.PositiveIntegerField(default=0)  # Cacheable, yet the provider no longer had it.
    loss_per_token = models.FloatField(null=True)  # Dollars that a token costs more for missing the cache.

    class Meta:
        indexes = [models.Index(fields=["chat_hash", "id"], name="traces_of_chat")]

    def __str__(self) -> str:
        return f"Trace of call {self.call_id}"

    @property
    def wasted(self) -> int:
        return self.resent + self.expired

    @property
    def wasted_cost(self) -> float | None:
        return None if self.loss_per_token is None else self.wasted * self.loss_per_token


class Comparison(models.Model):
    """One reply under each layout, shown blind. It outlives its chat, for the tally."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="comparisons")
    chat = models.ForeignKey("chats.Chat", models.SET_NULL, null=True, related_name="comparisons")
    created = models.DateTimeField(default=timezone.now)
    # Reply ids by layout, filled in as each begins.
    replies = models.JSONField(default=dict)
    shown_first = models.CharField(max_length=10)
    error = models.TextField(blank=True)

    closed = models.BooleanField(default=False)
    pick = models.CharField(max_length=10, blank=True)  # A layout, "tie", or empty if it was given up.
    ledger_cost = models.DecimalField(max_digits=18, decimal_places=9, null=True)
    authored_cost = models.DecimalField(max_digits=18, decimal_places=9, null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["chat"], condition=models.Q(closed=False), name="one_comparison")
        ]

    def __str__(self) -> str:
        return f"Comparison {self.pk}"


class ProbeResult(models.Model):
    """What a user's latest probe of a connection found."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    connection = models.ForeignKey("connections.Connection", models.CASCADE, related_name="+")
    findings = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "connection"], name="one_probe_result")]

    def __str__(self) -> str:
        return f"Probe of connection {self.connection_id}"


def sealed(call: str = "") -> models.Exists:
    """True of calls made since a comparison that is still open. Their figures would give the layouts away."""
    chat, started = models.OuterRef(f"{call}chat_id"), models.OuterRef(f"{call}started")
    return models.Exists(Comparison.objects.filter(chat=chat, closed=False, created__lte=started))
