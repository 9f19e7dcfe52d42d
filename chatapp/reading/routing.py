from typing import Any

from django.urls import path

from chatapp.reading.consumer import ChatConsumer

_chat_socket: Any = ChatConsumer.as_asgi()
socket_urlpatterns: list[Any] = [path("ws/chats/<int:chat_id>/", _chat_socket, name="chat")]
