"""What a tab may ask for over its socket, and the action that each request calls."""

from typing import Annotated, Literal, assert_never
from uuid import UUID

from django.http import Http404
from pydantic import BaseModel, Field

from chatapp.chats import actions
from chatapp.chats.access import access_message
from chatapp.chats.models import Chat, Message
from chatapp.reading.transcript import MOST_SHOWN

Number = Annotated[int, Field(ge=0, lt=2**63)]
Depth = Annotated[int, Field(ge=0, lt=2**31)]


class Hello(BaseModel):
    """What the tab shows. It opens every connection, since anything may have happened in between."""

    do: Literal["hello"]
    first: Depth
    last: Depth | None
    versions: dict[Number, int] = Field(max_length=MOST_SHOWN)


class Scroll(BaseModel):
    do: Literal["older", "newer", "end"]


class Send(BaseModel):
    do: Literal["send"]
    id: UUID
    text: str
    follows: Number | None
    speaker: Literal["user", "narrator", "ooc"] = "user"


class OnChat(BaseModel):
    do: Literal["stop", "draft"]


class OnMessage(BaseModel):
    do: Literal["select", "continue", "hide", "unhide", "delete", "undo", "branch", "source"]
    message: Number


class Rewrite(BaseModel):
    """`text` is the new text of an edit, or the steer of a regeneration."""

    do: Literal["edit", "edit_as_branch", "regenerate"]
    id: UUID
    message: Number
    text: str = ""


class Request(BaseModel):
    number: Number  # The answer repeats it.
    command: Hello | Scroll | Send | OnChat | OnMessage | Rewrite = Field(discriminator="do")


def message_of(chat: Chat, message_id: int) -> Message:
    message = access_message(chat.owner, message_id)
    if message.chat_id != chat.pk:
        raise Http404
    message.chat = chat
    return message


def send(chat: Chat, command: Send) -> Message | None:
    return actions.send(chat, command.text, send_id=command.id, follows=command.follows, speaker=command.speaker)


def change(chat: Chat, command: OnMessage | Rewrite) -> Message | None:
    """Returns the reply to start, if the change calls for one."""
    message = message_of(chat, command.message)
    if isinstance(command, Rewrite):
        return _rewrite(message, command)
    match command.do:
        case "continue":
            return actions.continue_reply(message)
        case "select":
            actions.select(message)
        case "hide" | "unhide":
            actions.set_hidden(message, command.do == "hide")
        case "delete":
            actions.delete(message)
        case "undo":
            actions.undo_delete(message)
        case "branch":
            actions.branch_from(message)
    return None


def _rewrite(message: Message, command: Rewrite) -> Message | None:
    match command.do:
        case "regenerate":
            return actions.regenerate(message, send_id=command.id)
        case "edit_as_branch":
            return actions.edit_as_branch(message, command.text, send_id=command.id)
        case "edit":
            actions.edit(message, command.text)
            return None
    assert_never(command.do)
