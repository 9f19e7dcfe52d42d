"""Reads a chat's window from the database. The work depends on the window, never on the length of the chat."""

from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from django.db.models import QuerySet

from chatapp.chats import tree
from chatapp.chats.models import Checkpoint, Message, Speaker
from chatapp.chats.tree import Lineage
from chatapp.site.queries import CompiledOnce
from providers.tokens import count_tokens

PAGE = 500
# A context that has grown by this much since the last step is worth one break to fill.
WIDENING = 1.25
FEWEST_LINES = 3


class Line(NamedTuple):
    """A message without the cost of a model instance, since every turn reads hundreds."""

    pk: int
    depth: int
    speaker: str
    name: str
    text: str
    thinking: str
    created: datetime
    hidden: bool
    deleted_at: datetime | None
    notes: list[dict[str, Any]] | None
    released: list[int]
    seams: list[list[int]]
    tool_rounds: list[dict[str, Any]]

    @classmethod
    def of(cls, message: Message) -> "Line":
        return cls._make(getattr(message, name) for name in cls._fields)

    @property
    def is_reply(self) -> bool:
        return self.speaker == Speaker.CHARACTER

    @property
    def is_sent(self) -> bool:
        blank = self.is_reply and not self.text.strip() and not self.tool_rounds
        return not (self.hidden or self.deleted_at or blank)


@dataclass(slots=True)
class History:
    line: Lineage
    checkpoint: Checkpoint | None
    lines: list[Line]  # The ones that are sent, oldest first.
    released: dict[int, int]  # The depth at which each entry was last released.
    # True if the checkpoint no longer says where the window starts, so that it must be placed anew.
    unplaced: bool = False


def checkpoint_of(line: Lineage) -> Checkpoint | None:
    return _last_checkpoint.first(*line)


def read_history(last: Message | None, *, context: int) -> History:
    """The window that ends with this message."""
    if last is None:
        return History(Lineage(), None, [], {})
    branch = tree.lineage(last)
    checkpoint = checkpoint_of(branch)
    if checkpoint is None or not checkpoint.first_depth:
        return _read(History(branch, checkpoint, [], {}), 0, last.depth, context)
    if context <= checkpoint.context * WIDENING:
        history = _read(History(branch, checkpoint, [], {}), checkpoint.first_depth, last.depth, context)
        # Unless what pushed the story out has been taken away, and next to nothing is left in view.
        if len(history.lines) > min(FEWEST_LINES, max(0, last.depth - checkpoint.first_depth)):
            return history
    return _read(History(branch, checkpoint, [], {}, unplaced=True), 0, last.depth, context)


def _read(history: History, oldest: int, newest: int, context: int) -> History:
    tokens = 0
    pages = (_newest_first(max(oldest, top - PAGE + 1), top, *history.line) for top in range(newest, oldest - 1, -PAGE))
    for line in map(Line._make, chain.from_iterable(pages)):
        for entry_id in line.released:
            history.released.setdefault(entry_id, line.depth)
        if not line.is_sent:
            continue
        if tokens > context:
            history.unplaced = True
            break
        history.lines.append(line)
        tokens += count_tokens(line.text)
    history.lines.reverse()
    return history


@CompiledOnce
def _last_checkpoint(*line: Any) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(Lineage(*line).where("at__")).order_by("-at__depth", "-pk")[:1]


@CompiledOnce
def _newest_first(oldest: int, newest: int, *line: Any) -> QuerySet[Message, Any]:
    messages = Message.objects.filter(Lineage(*line).where(), depth__range=(oldest, newest))
    return messages.order_by("-depth").values_list(*Line._fields)
