"""Messages as HTML. The page and the socket both draw them here, with a constant number of queries."""

import json
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.template.loader import get_template
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from chatapp.chats.models import Message, Speaker, Status
from chatapp.prompt.notes import Note
from chatapp.reading import arrivals
from chatapp.reading.display import Display
from chatapp.turns.setup import Setup
from chatapp.turns.tool_rounds import Search, ToolRound
from chatapp.usage.calls import calls_for


@dataclass(frozen=True, slots=True)
class Passage:
    html: SafeString
    # Changes whenever the HTML does, so that a tab is sent only what it lacks.
    version: int


def draw(setup: Setup, display: Display, messages: Sequence[Message], *, last_depth: int) -> dict[int, Passage]:
    """By message id."""
    if not messages:
        return {}
    notes = {message.pk: [Note.from_json(each) for each in message.notes or ()] for message in messages}
    searches = {
        message.pk: [search for each in message.tool_rounds for search in ToolRound.from_json(each).searches]
        for message in messages
    }
    found = [note for each in searches.values() for search in each for note in search.notes]
    described = arrivals.describe(setup.chat, [*(note for each in notes.values() for note in each), *found])
    children, on_path = _children(setup, messages)
    usage = calls_for(messages)
    template = get_template("reading/message.html")

    passages = {}
    for message in messages:
        depth = last_depth - message.depth
        arrived = [described[note] for note in notes[message.pk] if note in described]
        onward = [pk for pk in children[message.pk] if depth == 0 and pk not in on_path]
        html = template.render(
            {
                "message": message,
                "name": _name(setup, message),
                "body": display.text(message.text, speaker=message.speaker, depth=depth),
                "thinking": display.thinking(message, depth=depth),
                "live": message.status == Status.LIVE,
                "swipes": _swipes(message, children[message.parent_id]),
                "onward": onward[-1] if onward else None,
                "lore": [arrival for arrival in arrived if arrival.is_lore],
                "memories": [arrival for arrival in arrived if not arrival.is_lore],
                "searches": [_search(search, described) for search in searches[message.pk]],
                "summary": usage.get(message.pk),
            }
        )
        passages[message.pk] = Passage(mark_safe(html), zlib.crc32(html.encode()))
    return passages


def _children(setup: Setup, messages: Sequence[Message]) -> tuple[dict[int | None, list[int]], set[int]]:
    """The ids beside and just below these messages, by parent, and which of them are on the path."""
    depths = [message.depth for message in messages]
    nearby = Message.objects.filter(chat=setup.chat, depth__range=(min(depths), max(depths) + 1), deleted_at=None)
    children: dict[int | None, list[int]] = defaultdict(list)
    rows = sorted(nearby.values_list("pk", "parent_id", "on_path"))
    for pk, parent_id, _on_path in rows:
        children[parent_id].append(pk)
    return children, {pk for pk, _parent_id, on_path in rows if on_path}


def _name(setup: Setup, message: Message) -> str:
    match message.speaker:
        case Speaker.CHARACTER:
            return message.name or setup.char_name
        case Speaker.NARRATOR:
            return _("Narrator")
        case Speaker.OUT_OF_CHARACTER:
            return _("Out of character")
        case Speaker.NUDGE:
            return _("The story goes on")
    return message.name or setup.user_name


def _swipes(message: Message, siblings: list[int]) -> dict[str, int | None] | None:
    if len(siblings) < 2 or message.pk not in siblings:
        return None
    at = siblings.index(message.pk)
    return {
        "number": at + 1,
        "total": len(siblings),
        "previous": siblings[at - 1] if at else None,
        "next": siblings[at + 1] if at + 1 < len(siblings) else None,
    }


def _search(search: Search, described: Mapping[Note, arrivals.Arrival]) -> dict[str, Any]:
    try:
        query = json.loads(search.call.arguments)["query"]
    except (ValueError, LookupError, TypeError):
        query = search.call.arguments
    found = [described[note] for note in search.notes if note in described]
    return {"in_lore": search.call.name == "search_lore", "query": query, "found": found}
