"""A chat as SillyTavern's JSONL or as Markdown: the branch that is shown, read a page at a time."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q
from django.utils.translation import gettext as _

from chatapp.chats import tree
from chatapp.chats.models import Chat, Message, Speaker, Status
from chatapp.memories import summaries
from chatapp.moving.chat_files import SPEAKER_KEY
from chatapp.moving.chats import IN_HISTORY, TEXTS
from chatapp.moving.dates import write_date
from chatapp.turns.state import state_before

PAGE = 500
_COLUMNS = ("id", "depth", "parent_id", "on_path", "speaker", "name", "text", "thinking", "created", "hidden", "extra")


def json_line(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str).encode() + b"\n"


def file_stem(chat: Chat) -> str:
    return chat.title or f"{chat.character.name} - {chat.created:%Y-%m-%d@%Hh%Mm%Ss}"


def as_jsonl(chat: Chat, **ours: Any) -> Iterator[bytes]:
    """`ours` joins the header's `longtale` part."""
    yield json_line(_header(chat, ours))
    summary = summaries.latest(chat)
    told = {summary.message_id: summary.text} if summary and not summary.flagged else {}
    for places in _pages(chat):
        yield b"".join(json_line(_line(alternatives, told)) for alternatives in places)


def as_markdown(chat: Chat) -> Iterator[bytes]:
    started = chat.created.astimezone(ZoneInfo(chat.owner.time_zone))
    yield f"# {_plain(chat.title or chat.character.name)}\n\n{started:%Y-%m-%d}\n".encode()
    labels: dict[str, str] = {Speaker.NARRATOR: _("Narrator"), Speaker.CHARACTER: chat.character.name}
    for places in _pages(chat):
        parts = []
        for alternatives in places:
            shown = next(message for message in alternatives if message.on_path)
            name = labels[Speaker.NARRATOR] if shown.speaker == Speaker.NARRATOR else shown.name
            marks = [_("out of character")] * (shown.speaker == Speaker.OUT_OF_CHARACTER) + [_("hidden")] * shown.hidden
            heading = _plain(name or labels.get(shown.speaker, _("You"))) + "".join(f" ({mark})" for mark in marks)
            parts.append(f"\n## {heading}\n\n{shown.text.strip()}\n")
        yield "".join(parts).encode()


def other_branches(chat: Chat) -> Iterator[bytes]:
    """Every message off the path, with its place in the tree. The JSONL has room only for swipes."""
    aside = _written(chat).filter(on_path=False).order_by("pk")
    columns = ("id", "parent_id", "depth", "speaker", "name", "text", "thinking", "created", "hidden")
    after = 0
    while rows := list(aside.filter(pk__gt=after).values(*columns)[:PAGE]):
        after = rows[-1]["id"]
        yield b"".join(map(json_line, rows))


def _written(chat: Chat) -> Any:
    """Without deleted messages, unseen ones and attempts that brought nothing."""
    failed_attempt = Q(text="", thinking="") & ~Q(status=Status.DONE)
    return Message.objects.filter(chat=chat, deleted_at=None).exclude(Q(speaker=Speaker.NUDGE) | failed_attempt)


def _pages(chat: Chat) -> Iterator[list[list[Any]]]:
    """Each place on the path, as the list of its alternatives."""
    end = tree.end(chat)
    for start in range(0, end.depth + 1 if end else 0, PAGE):
        rows = _written(chat).filter(depth__range=(start, start + PAGE - 1)).order_by("depth", "pk")
        unseen = Message.objects.filter(chat=chat, on_path=True, depth__range=(start, start + PAGE - 1)).filter(
            Q(deleted_at__isnull=False) | Q(speaker=Speaker.NUDGE)
        )
        rows = rows.filter(Q(parent=None) | Q(parent__on_path=True)).exclude(depth__in=unseen.values("depth"))
        places = [
            list(group) for _depth, group in groupby(rows.values_list(*_COLUMNS, named=True), lambda row: row.depth)
        ]
        yield [_with_one_shown(place) for place in places]


def _with_one_shown(place: list[Any]) -> list[Any]:
    """Where the path runs through a failed attempt, the last reply that was written stands in for it."""
    return place if any(row.on_path for row in place) else [*place[:-1], place[-1]._replace(on_path=True)]


def _header(chat: Chat, ours: dict[str, Any]) -> dict[str, Any]:
    books = list(chat.books.filter(Q(owner=chat.owner_id) | Q(shared=True)).values_list("name", flat=True))
    end = tree.end(chat)
    metadata = {
        **{key: text for name, key in TEXTS.items() if (text := getattr(chat, name))},
        "note_depth": chat.authors_note_depth,
        "note_interval": 1,
        "note_position": IN_HISTORY,
        "variables": state_before(tree.lineage(end), end.depth + 1).variables if end else {},
        **({"world_info": books[0]} if books else {}),
        **({"persona": ours.pop("persona")} if "persona" in ours else {}),
        "longtale": {"title": chat.title, "pinned": chat.pinned, "archived": chat.archived, "books": books, **ours},
    }
    return {
        "chat_metadata": metadata,
        "user_name": chat.persona.name if chat.persona else chat.owner.username,
        "character_name": chat.character.name,
        "create_date": write_date(chat.created),
    }


def _details(message: Any, told: dict[int, str]) -> dict[str, Any]:
    extra = dict(message.extra.get("extra", {}))
    # The summary that came with an import may since have been corrected or deleted.
    extra.pop("memory", None)
    if message.id in told:
        extra["memory"] = told[message.id]
    if message.thinking:
        extra["reasoning"] = message.thinking
    if message.speaker == Speaker.NARRATOR:
        extra["type"] = "narrator"
    elif message.speaker == Speaker.OUT_OF_CHARACTER and extra.get("type") != "comment":
        extra[SPEAKER_KEY] = message.speaker
    return {**message.extra, "send_date": write_date(message.created), "extra": extra}


def _line(alternatives: list[Any], told: dict[int, str]) -> dict[str, Any]:
    """`told` has the summary under the id of the message at which it ends."""
    chosen = next(index for index, message in enumerate(alternatives) if message.on_path)
    all_details = [_details(message, told) for message in alternatives]
    shown, details = alternatives[chosen], all_details[chosen]
    line = {
        "name": shown.name,
        "is_user": shown.speaker == Speaker.USER or SPEAKER_KEY in details["extra"],
        "is_system": shown.hidden,
        "mes": shown.text,
        **details,
    }
    if len(alternatives) > 1 or shown.speaker == Speaker.CHARACTER:
        swipes = [message.text for message in alternatives]
        line |= {"swipe_id": chosen, "swipes": swipes, "swipe_info": all_details}
    return line


def _plain(name: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#&~|])", r"\\\1", " ".join(name.split()))
