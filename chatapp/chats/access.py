from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.chats.models import Chat, Message


def access_chat(user: User, chat_id: int) -> Chat:
    return get_object_or_404(Chat.objects.select_related("character", "persona", "owner"), pk=chat_id, owner=user)


def access_message(user: User, message_id: int) -> Message:
    return get_object_or_404(Message.objects.select_related("chat"), pk=message_id, chat__owner=user)
