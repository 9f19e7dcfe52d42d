from django.utils import timezone

from chatapp.chats.models import UNDO_PERIOD, Message
from chatapp.jobs.schedule import every


@every(3600)
def erase_deleted_messages() -> None:
    """A deleted message keeps its place in the tree, but its words only for as long as it can be brought back."""
    expired = Message.objects.filter(deleted_at__lt=timezone.now() - UNDO_PERIOD)
    expired.exclude(text="", thinking="").update(text="", thinking="", extra={}, tool_rounds=[], seams=[], notes=None)
