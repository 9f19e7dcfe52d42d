"""The ends of the branches that a chat has left."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from chatapp.chats.models import Chat, Message, Speaker


def other_ends(chat: Chat) -> QuerySet[Message]:
    """Newest first. A mere swipe is no branch: it is found beside the reply that replaced it."""
    kept = Message.objects.filter(deleted_at=None)
    has_shown_sibling = Exists(kept.filter(chat=chat, depth=OuterRef("depth"), on_path=True))
    is_swipe = Q(speaker=Speaker.CHARACTER) & (
        Q(parent__on_path=False, chosen=False) | ((Q(parent__on_path=True) | Q(parent=None)) & has_shown_sibling)
    )
    ends = kept.filter(~Exists(kept.filter(parent=OuterRef("pk"))), chat=chat, on_path=False)
    return ends.exclude(is_swipe).exclude(speaker=Speaker.NUDGE).order_by("-pk")
