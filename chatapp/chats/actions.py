"""Everything that changes a chat. Pages, sockets and commands all come through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.characters.models import Character
from chatapp.chats import tree, typed_text
from chatapp.chats.errors import Refused
from chatapp.chats.models import UNDO_PERIOD, Chat, Message, Speaker, Status
from chatapp.memories import stores
from chatapp.personas.models import Persona
from chatapp.replies import leases
from chatapp.replies.events import announce
from chatapp.site.queries import CompiledOnce
from chatapp.turns.setup import load_setup, persona_for
from chatapp.turns.state import TurnState

WRITERS = (Speaker.USER, Speaker.NARRATOR, Speaker.OUT_OF_CHARACTER)


@transaction.atomic
def start_chat(user: User, character: Character, *, persona: Persona | None = None, greeting: bool = True) -> Chat:
    persona = persona or persona_for(user, character)
    store = stores.store_for_new_chat(user, persona, character)
    chat = Chat.objects.create(owner=user, character=character, persona=persona, store=store)
    if greeting:
        tree.add_history(chat, [typed_text.greetings(load_setup(chat))])
    return chat


def send(chat: Chat, text: str, *, send_id: UUID, follows: int | None, speaker: str = Speaker.USER) -> Message | None:
    """Store a message and return its live reply; None if this send was already made. No text lets the character go on.

    `follows` is the last message that the sender saw.
    """
    if speaker not in WRITERS:
        raise Refused(_("You can write as yourself, as the narrator or out of character."))
    with _changing(chat, send_id) as repeated:
        if repeated:
            return None
        end = tree.end(chat)
        seen = end if end and not end.deleted_at and end.speaker != Speaker.NUDGE else tree.leaf(chat)
        if (seen.pk if seen else None) != follows:
            raise Refused(_("This chat has moved on in another tab. Read the newest message, then send again."))
        if text.strip():
            end = tree.append(chat, end, send_id=send_id, **typed_text.fields(load_setup(chat), end, speaker, text))
        elif seen and seen.speaker != Speaker.CHARACTER and not seen.hidden:
            return tree.append(chat, end, **_reply_fields(chat, send_id))
        elif seen and seen.status != Status.DONE and not seen.hidden and _brought_nothing(seen):
            return _try_again(seen, send_id)
        else:
            end = tree.append(chat, end, send_id=send_id, speaker=Speaker.NUDGE)
        return tree.append(chat, end, **_reply_fields(chat))


def regenerate(message: Message, *, send_id: UUID) -> Message | None:
    """Write another reply beside this one."""
    chat = message.chat
    with _changing(chat, send_id, message) as repeated:
        if repeated:
            return None
        _require_reply(message)
        if _brought_nothing(message):
            return _try_again(message, send_id)
        return tree.fork(chat, message, **_reply_fields(chat, send_id))


def continue_reply(message: Message) -> Message:
    with _changing(message.chat, None, message):
        _require_reply(message)
        if message != tree.leaf(message.chat) or message.hidden or not message.text.strip():
            raise Refused(_("Only the last reply can be continued, and only if it has text."))
        # Asked to go on, a model starts at the next word, without the space before it.
        text = message.text + ("" if typed_text.ends_between_words(message.text) else " ")
        return _update(message, text=text, seams=[*message.seams, [len(message.text), len(text)]], **leases.fresh())


def edit(message: Message, text: str) -> None:
    """Change a message in place."""
    chat = message.chat
    with _changing(chat, None, message):
        fields, old_text = _edited(message, text), message.text
        if message.speaker == Speaker.CHARACTER:
            _update(message, text=fields["text"], seams=[], tool_rounds=[], leaks=[])
        else:
            later_turns = tree.path(chat).filter(depth__gt=message.depth).exclude(speaker=Speaker.CHARACTER)
            if message.on_path and not later_turns.exists():
                _update(message, text=fields["text"], state=_state_after_edit(message.state, fields["state"]))
            else:
                _update(message, text=fields["text"])
        Chat.objects.filter(pk=chat.pk).update(edits=F("edits") + 1)
        _update(message, edit=Chat.objects.values_list("edits", flat=True).get(pk=chat.pk))
        stores.message_edited(message, old_text)
    announce(chat.pk, [message.pk])


def edit_as_branch(message: Message, text: str, *, send_id: UUID) -> Message | None:
    """Put the new text beside the old. Returns the live reply, if the message was on the user's side."""
    chat = message.chat
    with _changing(chat, send_id, message) as repeated:
        if repeated:
            return None
        edited = tree.fork(chat, message, send_id=send_id, **_edited(message, text))
        if message.speaker != Speaker.CHARACTER:
            return tree.append(chat, edited, **_reply_fields(chat))
    announce(chat.pk)
    return None


def select(message: Message) -> None:
    """Swipe to a message, or switch to its branch."""
    with _changing(message.chat, None, message):
        tree.select(message.chat, message)
    announce(message.chat_id)


def branch_from(message: Message) -> None:
    """End the path at this message, so that the next one starts a new branch."""
    with _changing(message.chat, None, message):
        tree.select(message.chat, message)
        tree.cut(message.chat, message.depth + 1)
    announce(message.chat_id)


def delete(message: Message) -> None:
    chat = message.chat
    with _changing(chat, None, message):
        was_last = message == tree.leaf(chat)
        _update(message, deleted_at=timezone.now())
        stores.message_withdrawn(message)
        if was_last and (other := tree.siblings(message).last()):
            tree.select(chat, other)
    announce(chat.pk)


def undo_delete(message: Message) -> None:
    chat = message.chat
    with _changing(chat, None, message):
        if message.deleted_at and message.deleted_at < timezone.now() - UNDO_PERIOD:
            raise Refused(_("This message was deleted too long ago to bring back."))
        _update(message, deleted_at=None)
        tree.select(chat, message)
        stores.path_changed(chat, left=[], joined=[message.pk])
    announce(chat.pk)


def set_hidden(message: Message, hidden: bool) -> None:
    with _changing(message.chat, None, message):
        _update(message, hidden=hidden)
        if hidden:
            stores.message_withdrawn(message)
        else:
            stores.path_changed(message.chat, joined=[message.pk])
    announce(message.chat_id, [message.pk])


def release_entry(chat: Chat, entry_id: int) -> None:
    """Take a resident entry out of the prompt. It comes back if it is triggered again."""
    with _changing(chat, None):
        on_path = Message.objects.filter(chat=chat, on_path=True).order_by("depth")
        # On the user's message, so that it holds for every swipe of the reply.
        if holder := on_path.exclude(speaker=Speaker.CHARACTER).last():
            _update(holder, released=sorted({*holder.released, entry_id}))


def request_stop(chat: Chat) -> None:
    """Whichever process writes the reply sees this the next time that it saves."""
    Message.objects.filter(chat=chat, status=Status.LIVE).update(stop_requested=True)
    leases.interrupt_lapsed(chat)


@transaction.atomic
def delete_chat(chat: Chat) -> None:
    stores.chat_deleted(chat)
    chat.delete()


@contextmanager
def _changing(chat: Chat, send_id: UUID | None, message: Message | None = None) -> Iterator[bool]:
    """Holds the chat's lock while no reply is live. Yields whether this send has been made before."""
    with transaction.atomic():
        if not Chat.objects.filter(pk=chat.pk).update(updated=timezone.now()):
            raise Refused(_("This chat has been deleted."))
        repeated = send_id is not None and Message.objects.filter(chat=chat, send_id=send_id).exists()
        busy = not repeated and _live_replies(chat.pk)
        if busy and not leases.interrupt_lapsed(chat):
            raise Refused(_("A reply is still being written. Wait for it, or stop it."))
        if message:
            message.refresh_from_db()
            message.chat = chat
        yield repeated


def _edited(message: Message, text: str) -> dict[str, Any]:
    fields = typed_text.fields(load_setup(message.chat), message.parent, message.speaker, text, editing=True)
    if message.speaker == Speaker.CHARACTER and message.state:
        # A greeting's macros ran when it was stored, and are not in the text that was edited.
        fields["state"] = _state_after_edit(message.state, fields["state"])
    return {**fields, "name": message.name}


def _state_after_edit(old: dict[str, Any] | None, new: dict[str, Any] | None) -> dict[str, Any] | None:
    """What the turn had done stands, with any variables that the new text sets."""
    if old is None:
        return new
    state, typed = TurnState(**old), TurnState(**new or {}).typed
    return replace(state, variables=state.variables | typed, typed=state.typed | typed, edited=True).to_json()


def _brought_nothing(reply: Message) -> bool:
    """Such an attempt is not worth keeping as a swipe."""
    return reply.on_path and not (reply.text or reply.thinking or reply.children.exists())


def _try_again(reply: Message, send_id: UUID) -> Message:
    return _update(reply, send_id=send_id, created=timezone.now(), tool_rounds=[], **leases.fresh())


def _reply_fields(chat: Chat, send_id: UUID | None = None) -> dict[str, Any]:
    return {"speaker": Speaker.CHARACTER, "name": chat.character.name, "send_id": send_id or uuid4(), **leases.fresh()}


def _require_reply(message: Message) -> None:
    if message.speaker != Speaker.CHARACTER or message.deleted_at:
        raise Refused(_("That works only on one of the character's replies."))


def _update(message: Message, **fields: Any) -> Message:
    for name, value in fields.items():
        setattr(message, name, value)
    message.save(update_fields=fields)
    return message


@CompiledOnce
def _live_replies(chat_id: int) -> QuerySet[Message, int]:
    return Message.objects.filter(chat=chat_id, status=Status.LIVE).values_list("pk", flat=True)
