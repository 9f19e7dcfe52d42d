"""The tree of a chat's messages, and the one path through it that is selected."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from django.db import connection
from django.db.models import OuterRef, Q, QuerySet, Subquery

from chatapp.chats.models import Chat, Message, Speaker
from chatapp.memories import stores
from chatapp.site.queries import CompiledOnce

# Few enough that other people's replies never wait long for SQLite's one writer.
PLACES_PER_WRITE = 200
DEEPEST = 2**31 - 1

_TABLE = Message._meta.db_table
_OFF_PATH_ANCESTORS = f"""
    WITH RECURSIVE line(id, parent_id, depth) AS (
        SELECT id, parent_id, depth FROM {_TABLE} WHERE id = %s AND NOT on_path
        UNION ALL
        SELECT m.id, m.parent_id, m.depth FROM {_TABLE} m JOIN line ON m.id = line.parent_id WHERE NOT m.on_path
    ) SELECT id FROM line ORDER BY depth
"""
_CHOSEN_DESCENDANTS = f"""
    WITH RECURSIVE line(id) AS (
        SELECT id FROM {_TABLE} WHERE parent_id = %s AND chosen
        UNION ALL
        SELECT m.id FROM {_TABLE} m JOIN line ON m.parent_id = line.id WHERE m.chosen
    ) SELECT id FROM line
"""


def path(chat: Chat | int) -> QuerySet[Message]:
    return Message.objects.filter(chat=chat, on_path=True, deleted_at=None).order_by("depth")


def leaf(chat: Chat) -> Message | None:
    """The last message that a reader sees."""
    return _last_shown.first(chat.pk)


def end(chat: Chat) -> Message | None:
    """What a new message hangs from. It may be a deleted one."""
    return _last.first(chat.pk)


def siblings(message: Message) -> QuerySet[Message]:
    """The alternatives at a message's place, itself included, oldest first."""
    return _children(message.chat_id, message.parent_id, message.depth).filter(deleted_at=None).order_by("pk")


class Lineage(NamedTuple):
    """A message and its ancestors: the path down to a depth, and then those that are off it."""

    chat_id: int = 0
    joins_at: int = -1
    aside: Sequence[int] = ()

    def where(self, prefix: str = "") -> Q:
        on_path = Q(**{f"{prefix}on_path": True, f"{prefix}depth__lte": self.joins_at})
        return Q(chat_id=self.chat_id) & (on_path | Q(**{f"{prefix}pk__in": self.aside}) if self.aside else on_path)


def lineage(message: Message) -> Lineage:
    aside = [] if message.on_path else _ids(_OFF_PATH_ANCESTORS, message)
    return Lineage(message.chat_id, message.depth - len(aside), aside)


def is_swipe(message: Message) -> bool:
    return message.parent_id in _parents_of_older(message.chat_id, message.depth, message.pk)


def append(chat: Chat, parent: Message | None, **fields: object) -> Message:
    """Add a message under the end of the path."""
    return Message.objects.create(chat=chat, parent=parent, depth=parent.depth + 1 if parent else 0, **fields)


def fork(chat: Chat, beside: Message, **fields: object) -> Message:
    """Add a sibling, and make it the end of the path."""
    select(chat, beside)
    cut(chat, beside.depth)
    return Message.objects.create(chat=chat, parent_id=beside.parent_id, depth=beside.depth, **fields)


def cut(chat: Chat, depth: int) -> None:
    """End the path just before this depth. What followed stays in the tree, as a branch."""
    leaving = Message.objects.filter(chat=chat, on_path=True, depth__gte=depth)
    if left := list(leaving.values_list("pk", flat=True)):
        leaving.filter(depth=depth).update(chosen=False)
        leaving.update(on_path=False)
        stores.path_changed(chat, left=left, joined=[])


def select(chat: Chat, message: Message) -> None:
    """Make the path run through the message, and on as it did when it was last there."""
    rising = _ids(_OFF_PATH_ANCESTORS, message)
    if not rising:
        return
    cut(chat, message.depth - len(rising) + 1)
    turnings = Message.objects.filter(pk__in=rising, chosen=False)
    Message.objects.filter(parent__in=turnings.values("parent"), chosen=True).update(chosen=False)
    turnings.update(chosen=True)
    joining = Message.objects.filter(pk__in=rising + _ids(_CHOSEN_DESCENDANTS, message))
    joining.update(on_path=True)
    message.on_path = message.chosen = True
    stores.path_changed(
        chat, left=[], joined=list(joining.filter(deleted_at=None, hidden=False).values_list("pk", flat=True))
    )


def add_history(chat: Chat, places: Iterable[Sequence[Message]]) -> None:
    """Fill an empty chat. Each place is a list of unsaved alternatives, exactly one of them `chosen`."""
    above = Subquery(Message.objects.filter(chat=chat, on_path=True, depth=OuterRef("depth") - 1).values("pk"))
    numbered = enumerate(places)
    while batch := list(islice(numbered, PLACES_PER_WRITE)):
        for depth, alternatives in batch:
            for message in alternatives:
                message.chat, message.depth, message.on_path = chat, depth, message.chosen
        Message.objects.bulk_create([message for _depth, alternatives in batch for message in alternatives])
        Message.objects.filter(chat=chat, depth__gte=max(1, batch[0][0])).update(parent=above)


def _children(chat_id: int, parent_id: int | None, depth: int) -> QuerySet[Message]:
    return Message.objects.filter(chat_id=chat_id, depth=depth, parent_id=parent_id)


def _ids(query: str, message: Message) -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(query, [message.pk])
        return [pk for (pk,) in cursor.fetchall()]


@CompiledOnce
def _last_shown(chat_id: int) -> QuerySet[Message]:
    return path(chat_id).exclude(speaker=Speaker.NUDGE).reverse()[:1]


@CompiledOnce
def _last(chat_id: int) -> QuerySet[Message]:
    return Message.objects.filter(chat=chat_id, on_path=True).order_by("-depth")[:1]


@CompiledOnce
def _parents_of_older(chat_id: int, depth: int, pk: int) -> QuerySet[Message, int | None]:
    older = Message.objects.filter(chat=chat_id, depth=depth, pk__lt=pk, deleted_at=None)
    return older.values_list("parent", flat=True)
