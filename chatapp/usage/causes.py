"""Why a request does not begin with the one before it."""

from collections.abc import Sequence
from typing import NamedTuple

from chatapp.chats.models import Message
from chatapp.prompt.kinds import Kind
from chatapp.usage.marks import Mark
from chatapp.usage.models import Cause

# These lose nothing that the ledger promises to keep.
HARMLESS = {Cause.NONE, Cause.FIRST, Cause.TAIL, Cause.SWIPE}
# What is not the same for the whole request, in the order in which it is blamed.
CONDITIONS = (Cause.CONNECTION, Cause.MODEL, Cause.THINKING, Cause.TOOLS, Cause.LAYOUT)
# The "as authored" layout sends these only while they are active.
PLACED_KINDS = {Kind.LORE, Kind.FACT, Kind.TURN, Kind.DATE, Kind.FENCE}
RECENT_MESSAGES = 20


class Finding(NamedTuple):
    cause: Cause
    kind: str = ""
    source: str = ""


def explain_change(
    chat_id: int, before: Sequence[Mark], after: Sequence[Mark], *, stable: int, stepped: bool, as_authored: bool
) -> Finding:
    """`before` and `after` begin at the first section that differs; `stable` of `before` were meant to stay."""
    if not before:
        return Finding(Cause.NONE if after else Cause.SWIPE)
    old, new = before[0], after[0] if after else None
    in_head = old.role == "system"
    if stepped and (not in_head or old.kind == Kind.EXAMPLES):
        return Finding(Cause.WINDOW, *old.label)
    if stable <= 0:
        return Finding(Cause.TAIL, *old.label)
    if new and old.label == new.label and old.role == new.role:
        return Finding(Cause.EDITED, *old.label)
    if not in_head and (finding := _change_of_messages(chat_id, before, after)):
        return finding

    if old.label not in {mark.label for mark in after}:
        finding = Finding(Cause.REMOVED, *old.label)
    elif new and new.label not in {mark.label for mark in before}:
        finding = Finding(Cause.ADDED, *new.label)
    else:
        finding = Finding(Cause.MOVED, *old.label)
    if old.kind == Kind.LORE and finding.cause != Cause.ADDED and _was_released(chat_id, old.source):
        return Finding(Cause.RELEASED, *old.label)
    if as_authored and finding.kind in PLACED_KINDS:
        return finding._replace(cause=Cause.PLACED)
    return finding


def _change_of_messages(chat_id: int, before: Sequence[Mark], after: Sequence[Mark]) -> Finding | None:
    """A turn's notes come before its message, so a change of message often shows first in a note."""
    old_ids, new_ids = ([mark.source for mark in marks if mark.kind == Kind.MESSAGE] for marks in (before, after))
    if not old_ids or old_ids[:1] == new_ids[:1]:
        return None
    ends = Message.objects.filter(chat=chat_id, pk__in=[old_ids[0], old_ids[-1]]).only(
        "hidden", "deleted_at", "on_path"
    )
    by_id = {str(message.pk): message for message in ends}
    first = by_id.get(old_ids[0])
    if first is None or first.hidden or first.deleted_at:
        return Finding(Cause.REMOVED, Kind.MESSAGE, old_ids[0])
    # Another branch may have another window, so its first difference can lie long before the fork.
    if not all(message.on_path for message in by_id.values()):
        return Finding(Cause.BRANCH, Kind.MESSAGE, old_ids[0])
    if old_ids[0] in new_ids:
        return Finding(Cause.ADDED, Kind.MESSAGE, new_ids[0])
    return Finding(Cause.WINDOW, *before[0].label)


def _was_released(chat_id: int, entry_id: str) -> bool:
    newest = Message.objects.filter(chat=chat_id, on_path=True).order_by("-depth")[:RECENT_MESSAGES]
    return any(entry_id in map(str, released) for released in newest.values_list("released", flat=True))
