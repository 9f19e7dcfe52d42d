from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.chats.models import Chat, Message
from chatapp.site.queries import CompiledOnce

LARGEST_ID = 2**63 - 1


def access_chat(user: User, chat_id: int) -> Chat:
    if chat_id > LARGEST_ID or (chat := _own_chat.first(user.pk, chat_id)) is None:
        raise Http404
    return chat


def access_message(user: User, message_id: int) -> Message:
    return get_object_or_404(Message.objects.select_related("chat"), pk=message_id, chat__owner=user)


@CompiledOnce
def _own_chat(user_id: int, chat_id: int) -> QuerySet[Chat]:
    return Chat.objects.select_related("character", "persona", "owner").filter(pk=chat_id, owner=user_id)
