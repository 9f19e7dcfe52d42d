"""Between a card's JSON, in any version, and the fields of a Character."""

import re
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from django.utils.translation import gettext as _

from chatapp.characters import lenient
from chatapp.characters.errors import BadFile
from chatapp.characters.listing import folded

V2, V3 = "chara_card_v2", "chara_card_v3"
V1_KEYS = ("name", "description", "personality", "scenario", "first_mes", "mes_example")
MOST_TAGS = 200
MOST_GREETINGS = 2000

# A Character's field, and its key in a card.
_LINES = {name: name for name in ("name", "nickname", "creator", "character_version")}
_TEXTS = {
    **{name: name for name in ("description", "personality", "scenario", "creator_notes")},
    **{name: name for name in ("system_prompt", "post_history_instructions")},
    "examples": "mes_example",
}
# The keys of older formats. Many cards carry them beside the present ones.
_OLDER_KEYS = {
    "char_name": "name",
    "char_persona": "description",
    "char_greeting": "first_mes",
    "world_scenario": "scenario",
    "example_dialogue": "mes_example",
    "creatorcomment": "creator_notes",
}
_KEYS = (*_LINES.values(), *_TEXTS.values(), "first_mes", "alternate_greetings", "tags")
_DEPTH_FIELDS = {"prompt": "depth_prompt", "depth": "depth_prompt_depth", "role": "depth_prompt_role"}
FIELDS = (*_LINES, *_TEXTS, "greetings", "tags", *_DEPTH_FIELDS.values())


def is_card(document: Any) -> bool:
    if not isinstance(document, dict) or "entries" in document:
        return False
    spec = lenient.text(document.get("spec"))
    if spec.startswith(("chara_card", "lorebook")):
        return spec.startswith("chara_card")
    body = body_of(document)
    # Presets, groups and themes have a name too.
    return "name" in body and (any(key in body for key in V1_KEYS[1:]) or document.keys() <= {*_KEYS, "spec"})


def body_of(document: dict[str, Any]) -> dict[str, Any]:
    """The card's fields under their present keys, wherever this version keeps them."""
    older = {key: document[old] for old, key in _OLDER_KEYS.items() if old in document}
    flat = {key: document[key] for key in (*_KEYS, "character_book", "extensions") if key in document}
    return older | flat | lenient.mapping(document.get("data"))


def fields_of(document: dict[str, Any]) -> dict[str, Any]:
    body = body_of(document)
    greetings = map(lenient.text, [body.get("first_mes"), *lenient.items(body.get("alternate_greetings"))])
    tags = body.get("tags")
    for key in (*_TEXTS.values(), "first_mes"):
        if body.get(key) and isinstance(body[key], dict | list):
            raise BadFile(_("The card's “%(field)s” is not text.") % {"field": key})
    if len(lenient.items(body.get("alternate_greetings"))) > MOST_GREETINGS:
        raise BadFile(_("The card has more than the limit of %(limit)d greetings.") % {"limit": MOST_GREETINGS})
    at_depth = lenient.mapping(lenient.mapping(body.get("extensions")).get("depth_prompt"))
    return {
        **{field: lenient.line(body.get(key)) for field, key in _LINES.items()},
        **{field: lenient.text(body.get(key)) for field, key in _TEXTS.items()},
        "greetings": [greeting for greeting in greetings if greeting.strip()],
        "tags": split_tags(tags) if isinstance(tags, str) else clean_tags(lenient.items(tags)),
        "depth_prompt": lenient.text(at_depth.get("prompt")),
        "depth_prompt_depth": lenient.whole(at_depth.get("depth"), 4),
        "depth_prompt_role": lenient.role(at_depth.get("role")),
    }


def document_with(original: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """The original as a V2 or V3 card with these fields. What nobody changed stays exactly as its author wrote it."""
    document, before = deepcopy(original), fields_of(original)
    body = body_of(document)

    def put(key: str, field: str, value: Any) -> None:
        if fields[field] != before[field] or not isinstance(body.get(key), type(value)):
            body[key] = value

    for field, key in (_LINES | _TEXTS | {"tags": "tags"}).items():
        if field != "nickname" or fields[field] or before[field]:
            put(key, field, fields[field])
    first, *others = fields["greetings"] or [""]
    body.setdefault("alternate_greetings", [])
    if not (isinstance(body.get("first_mes"), str) and isinstance(body["alternate_greetings"], list)):
        before["greetings"] = None  # The two keys are written together, or a greeting could come out twice.
    put("first_mes", "greetings", first)
    put("alternate_greetings", "greetings", others)
    extensions = body["extensions"] = lenient.mapping(body.get("extensions"))
    if any(fields[field] != before[field] for field in _DEPTH_FIELDS.values()):
        changed = {key: fields[field] for key, field in _DEPTH_FIELDS.items()}
        extensions["depth_prompt"] = lenient.mapping(extensions.get("depth_prompt")) | changed

    is_v3 = document.get("spec") == V3 or bool(fields["nickname"])
    if is_v3:
        body.setdefault("group_only_greetings", [])
    if document.get("spec") != (V3 if is_v3 else V2) or "spec_version" not in document:
        document |= {"spec": V3, "spec_version": "3.0"} if is_v3 else {"spec": V2, "spec_version": "2.0"}
    copies = {key: body[key] for key in _KEYS if key in V1_KEYS or (key in document and key in body)}
    return document | copies | {old: body[key] for old, key in _OLDER_KEYS.items() if old in document} | {"data": body}


def split_tags(text: str) -> list[str]:
    return clean_tags(re.split("[,，、]", text))


def clean_tags(tags: Iterable[Any]) -> list[str]:
    unique: dict[str, str] = {}
    for tag in filter(None, map(lenient.line, tags)):
        unique.setdefault(folded(tag), tag)
    return list(unique.values())[:MOST_TAGS]
