from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

# How long a deleted message can be brought back. After that its words are erased.
UNDO_PERIOD = timedelta(days=1)


class Chat(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="chats")
    character = models.ForeignKey("characters.Character", models.CASCADE, related_name="chats")
    title = models.CharField(max_length=200, blank=True)
    pinned = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)
    updated = models.DateTimeField(default=timezone.now)

    # Fixed when the chat starts, so that a new default persona does not walk into an old story.
    persona = models.ForeignKey("personas.Persona", models.SET_NULL, null=True, blank=True, related_name="chats")
    store = models.ForeignKey("memory.Store", models.SET_NULL, null=True, blank=True, related_name="+")

    # Left empty, these follow the character and then the user.
    connection = models.ForeignKey("connections.Connection", models.SET_NULL, null=True, blank=True, related_name="+")
    preset = models.ForeignKey("presets.Preset", models.SET_NULL, null=True, blank=True, related_name="+")
    scenario = models.TextField(blank=True)
    system_prompt = models.TextField(blank=True)
    examples = models.TextField(blank=True)
    overrides = models.JSONField(default=dict, blank=True)

    books = models.ManyToManyField("lorebook.Book", blank=True, related_name="chats")
    authors_note = models.TextField(blank=True)
    authors_note_depth = models.PositiveSmallIntegerField(default=4)
    # How many of the provider's tokens there are to one of ours, when that is more than one.
    token_scale = models.FloatField(default=1.0)
    edits = models.PositiveIntegerField(default=0)  # Rises with each edit in place, for indexes of its messages.

    class Meta:
        indexes = [models.Index(fields=["owner", "archived", "-pinned", "-updated"], name="recent_chats")]

    def __str__(self) -> str:
        return self.title or f"Chat {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("reading:chat", args=[self.pk])


class Speaker(models.TextChoices):
    USER = "user"
    CHARACTER = "character"
    NARRATOR = "narrator"
    OUT_OF_CHARACTER = "ooc"
    # The unseen user message of a turn on which the user wrote nothing.
    NUDGE = "nudge"


class Status(models.TextChoices):
    LIVE = "live"
    DONE = "done"
    STOPPED = "stopped"
    CUT_OFF = "cut_off"  # It reached the output limit.
    INTERRUPTED = "interrupted"  # Its process died.
    FAILED = "failed"


class Message(models.Model):
    """A node of a chat's tree. Swipes, edits and branches are siblings."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="messages")
    # Messages leave the database only with their chat, so there is nothing to cascade down the tree.
    parent = models.ForeignKey("self", models.DO_NOTHING, null=True, blank=True, related_name="children")
    depth = models.PositiveIntegerField()
    chosen = models.BooleanField(default=True)  # The one among its siblings that was shown last.
    on_path = models.BooleanField(default=True)  # It and all its ancestors are chosen.

    speaker = models.CharField(max_length=10, choices=Speaker)
    name = models.CharField(max_length=200, blank=True)
    text = models.TextField(blank=True)
    thinking = models.TextField(blank=True)
    created = models.DateTimeField(default=timezone.now)
    edit = models.PositiveIntegerField(default=0)  # The chat's count of edits when this was last edited.
    hidden = models.BooleanField(default=False)  # Shown to the reader, kept from the model.
    # A deleted message keeps its place, so that its descendants and checkpoints do too.
    deleted_at = models.DateTimeField(null=True, blank=True)
    extra = models.JSONField(default=dict, blank=True)  # Fields of an imported message, kept for export.

    # The turn that a message on the user's side opens. None until its first request is built.
    notes = models.JSONField(null=True, blank=True)
    state = models.JSONField(null=True, blank=True)  # Lore timers and variables.
    released = models.JSONField(default=list, blank=True)  # Entries that stop being resident here.

    send_id = models.UUIDField(null=True, blank=True)  # Of the send that made it, so that a repeat does nothing.

    # A reply.
    status = models.CharField(max_length=12, choices=Status, default=Status.DONE)
    error = models.TextField(blank=True)
    warnings = models.JSONField(default=list, blank=True)  # What its request had to leave out, in words.
    lease = models.UUIDField(null=True, blank=True)  # Only the task that holds this may write to it.
    lease_until = models.DateTimeField(null=True, blank=True)
    stop_requested = models.BooleanField(default=False)
    seams = models.JSONField(default=list, blank=True)  # [end, start] in the text wherever it was continued.
    tool_rounds = models.JSONField(default=list, blank=True)
    leaks = models.JSONField(default=list, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["chat"], condition=Q(status="live"), name="one_live_reply"),
            models.UniqueConstraint(fields=["chat", "depth"], condition=Q(on_path=True), name="one_path"),
            models.UniqueConstraint(fields=["chat", "send_id"], condition=Q(send_id__isnull=False), name="one_send"),
        ]
        indexes = [
            models.Index(fields=["chat", "depth"], name="siblings"),
            models.Index(fields=["chat", "depth"], condition=Q(state__isnull=False), name="turn_states"),
            models.Index(fields=["deleted_at"], condition=Q(deleted_at__isnull=False), name="deleted_messages"),
        ]

    def __str__(self) -> str:
        return f"Message {self.pk}"


class Checkpoint(models.Model):
    """A step of the window. It holds for the message at which it was taken and for all that descend from it."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="checkpoints")
    at = models.ForeignKey(Message, models.DO_NOTHING, related_name="checkpoints")
    first_depth = models.PositiveIntegerField()
    opener = models.JSONField(default=list)  # References to the notes that it carries over.
    keeps_examples = models.BooleanField(default=True)
    notes_from_depth = models.PositiveIntegerField(default=0)  # In a tight window, earlier turns lose their notes.
    context = models.PositiveIntegerField(default=0)  # The size that it was made for.

    def __str__(self) -> str:
        return f"Window from message {self.first_depth}"
