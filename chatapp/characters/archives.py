"""Cards in zip archives: CHARX and Backyard's BYAF. The names inside are only ever looked up in the archive."""

import posixpath
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from zipfile import ZipFile

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.characters import lenient
from chatapp.characters.document import V2, body_of
from chatapp.characters.errors import BadFile, NotACard
from lorebook.formats import parse_json

_EMBEDDED = re.compile(r"(?:embedd?ed://|__asset:)/*(.+)", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"#\{(user|character)\}(?=:)|(?<!\{)\{(user|character)\}(?!\})", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class CardMessage:
    is_user: bool
    texts: list[str]  # Its swipes.
    chosen: int = 0
    created: datetime | None = None


@dataclass(frozen=True, slots=True)
class CardChat:
    title: str
    messages: list[CardMessage]


@dataclass(frozen=True, slots=True)
class Unpacked:
    """What a container holds."""

    document: Any
    picture: bytes | None = None
    chats: list[CardChat] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def unpack_archive(archive: ZipFile) -> Unpacked:
    names = set(archive.namelist())
    if "card.json" in names:
        return _charx(archive, names)
    if "manifest.json" in names and "characters" in (manifest := _json(archive, "manifest.json")):
        return _byaf(archive, names, manifest)
    raise NotACard(_("The archive holds no character card."))


def _json(archive: ZipFile, name: Any) -> dict[str, Any]:
    name = posixpath.normpath(lenient.text(name))
    try:
        content = archive.read(name)
    except KeyError:
        raise BadFile(_("The archive lacks “%(name)s”.") % {"name": name[:200]}) from None
    return lenient.mapping(parse_json(content))


def _charx(archive: ZipFile, names: set[str]) -> Unpacked:
    document = _json(archive, "card.json")
    assets = lenient.mappings(body_of(document).get("assets"))
    icons = sorted((one for one in assets if one.get("type") == "icon"), key=lambda icon: icon.get("name") != "main")
    paths = (found[1] for icon in icons if (found := _EMBEDDED.fullmatch(lenient.text(icon.get("uri")).strip())))
    path = next((path for path in paths if path in names), None)
    others = sum(not name.endswith("/") for name in names - {"card.json", path})
    return Unpacked(document, archive.read(path) if path else None, remarks=_left_out(others))


def _left_out(count: int) -> list[str]:
    words = ngettext(
        "%(count)d other file in the card, such as a sprite or a background, was left out.",
        "%(count)d other files in the card, such as sprites and backgrounds, were left out.",
        count,
    )
    return [words % {"count": count}] if count else []


def _byaf(archive: ZipFile, names: set[str], manifest: dict[str, Any]) -> Unpacked:
    path, *other_characters = [lenient.text(path) for path in lenient.items(manifest["characters"])] or [""]
    character = _json(archive, path)
    scenario_paths = dict.fromkeys(
        posixpath.normpath(lenient.text(one)) for one in lenient.items(manifest.get("scenarios"))
    )
    scenarios = [_json(archive, one) for one in scenario_paths]
    first = scenarios[0] if scenarios else {}
    greetings = list(dict.fromkeys(filter(None, map(_greeting, scenarios))))
    name, shown = lenient.line(character.get("name")), lenient.line(character.get("displayName"))
    entries = [
        {
            "keys": [key.strip() for key in _words(item.get("key")).split(",") if key.strip()],
            "content": _words(item.get("value")),
            "enabled": True,
        }
        for item in lenient.mappings(character.get("loreItems"))
    ]
    examples = (_words(example.get("text")) for example in lenient.mappings(first.get("exampleMessages")))
    body = {
        "name": name or shown,
        "description": _words(character.get("persona")),
        "scenario": _words(first.get("narrative")),
        "first_mes": greetings[0] if greetings else "",
        "alternate_greetings": greetings[1:],
        "mes_example": "\n".join(f"<START>\n{example}" for example in examples if example),
        "system_prompt": _words(first.get("formattingInstructions")),
        "creator": lenient.mapping(manifest.get("author")).get("name"),
        "extensions": {"display_name": shown} if shown else {},
        "character_book": {"entries": entries} if entries else None,
    }
    images = [
        posixpath.normpath(posixpath.join(posixpath.dirname(path), lenient.text(image.get("path"))))
        for image in lenient.mappings(character.get("images"))
    ]
    images = [image for image in images if image in names]
    remarks = _left_out(len(images[1:]))
    if other_characters:
        remarks.append(_("Only the first of the archive's characters was read."))
    chats = [_chat(scenario) for scenario in scenarios if lenient.mappings(scenario.get("messages"))]
    return Unpacked({"spec": V2, "data": body}, archive.read(images[0]) if images else None, chats, remarks)


def _words(value: Any) -> str:
    return _PLACEHOLDER.sub(
        lambda found: "{{user}}" if (found[1] or found[2]).lower() == "user" else "{{char}}", lenient.text(value)
    )


def _greeting(scenario: dict[str, Any]) -> str:
    return next((_words(message.get("text")) for message in lenient.mappings(scenario.get("firstMessages"))), "")


def _chat(scenario: dict[str, Any]) -> CardChat:
    messages = [CardMessage(False, [greeting])] if (greeting := _greeting(scenario)) else []
    for message in lenient.mappings(scenario.get("messages")):
        is_user = message.get("type") == "human"
        if outputs := [message] if is_user else lenient.mappings(message.get("outputs")):
            shown_at = [lenient.text(output.get("activeTimestamp")) for output in outputs]
            chosen = shown_at.index(max(shown_at))
            texts = [_words(output.get("text")) for output in outputs]
            messages.append(CardMessage(is_user, texts, chosen, _moment(outputs[chosen].get("createdAt"))))
    return CardChat(lenient.line(scenario.get("title")), messages)


def _moment(value: Any) -> datetime | None:
    try:
        if (milliseconds := lenient.number(value)) is not None:
            return datetime.fromtimestamp(milliseconds / 1000, UTC)
        moment = datetime.fromisoformat(lenient.text(value))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        return None
