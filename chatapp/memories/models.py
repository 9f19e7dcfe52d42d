from django.db import models, transaction

from chatapp.chats.models import Chat, Message
from memory.models import Store


class NextChat(models.TextChoices):
    ASK = "ask"
    CONTINUE = "continue"
    FRESH = "fresh"


class Story(Store):
    """A store, and whose it is."""

    character = models.ForeignKey("characters.Character", models.CASCADE, related_name="stories")
    # A deleted persona's number stays, so that its stories do not pass to chats that have none.
    persona = models.ForeignKey(
        "personas.Persona", models.DO_NOTHING, db_constraint=False, null=True, blank=True, related_name="+"
    )
    # Of a user's stories with one persona and character, the one chosen last decides where a new chat starts.
    chosen = models.DateTimeField(null=True, blank=True)
    next_chat = models.CharField(max_length=10, choices=NextChat, default=NextChat.ASK)
    # Set while its chat asks whether to continue that story instead.
    earlier = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")


class Reading(models.Model):
    """Where the background work on one chat stands."""

    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="reading")
    waiting_since = models.DateTimeField(null=True, blank=True, db_index=True)  # The next night reads it.
    idle_at = models.DateTimeField(null=True, blank=True, db_index=True)  # Read it then, before its cache expires.
    ended = models.BooleanField(default=False, db_index=True)  # A newer chat continues its story.
    stopped = models.BooleanField(default=False)  # The user called off the run that they asked for.
    extraction_error = models.TextField(blank=True)
    summary_error = models.TextField(blank=True)
    summary_moment = models.PositiveIntegerField(default=0)  # The last at which a summary was tried.
    takes_summary = models.BooleanField(null=True, blank=True)  # The answer to the offer of an existing one.
    # Since then the chat holds what another persona said, so its summaries serve no other chat.
    mixed_since = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Reading of chat {self.pk}"

    @classmethod
    def note(cls, chat_id: int, **fields: object) -> None:
        """Nothing happens if the chat has been deleted."""
        with transaction.atomic():
            if Chat.objects.select_for_update().filter(pk=chat_id).first():
                cls.objects.update_or_create(chat_id=chat_id, defaults=fields)


class Segment(models.Model):
    """One extraction call. Its passages are its claim on the messages."""

    class Stage(models.TextChoices):
        ASKING = "asking"
        ANSWERED = "answered"
        STORED = "stored"
        UNREADABLE = "unreadable"
        DISMISSED = "dismissed"  # Unreadable, and the user knows.

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="segments")
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.ASKING)
    lease_until = models.DateTimeField()
    known = models.JSONField(default=list)  # The ids of the older facts that the instruction listed, in order.
    answer = models.TextField(blank=True)  # As the model wrote it. Emptied once its facts are stored.
    # No call: it holds what was unread when this persona (0 for none) left the chat, until it comes back.
    left_by = models.BigIntegerField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Segment {self.pk}"


class Passage(models.Model):
    """The part of a message that a segment covers: all of it, unless it is too long or was continued later."""

    segment = models.ForeignKey(Segment, models.CASCADE, related_name="passages")
    number = models.PositiveIntegerField()  # What the instruction calls it.
    # It goes with its segment, so that deleting a long chat need not load the messages.
    message = models.ForeignKey(Message, models.DO_NOTHING, related_name="passages")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["message", "start"], name="read_once")]

    def __str__(self) -> str:
        return f"Passage of message {self.message_id}"
