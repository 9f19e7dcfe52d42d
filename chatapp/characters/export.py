"""Writes a character as a card, with all that it came with."""

import base64
import json
from typing import Any

from chatapp.characters import png
from chatapp.characters.access import books_of
from chatapp.characters.document import FIELDS, V2, V3, document_with
from chatapp.characters.models import CardRemainder, Character
from chatapp.characters.pictures import picture_png
from chatapp.presets.script_files import write_script
from lorebook.formats import write_character_book


def card_document(character: Character) -> dict[str, Any]:
    original = CardRemainder.objects.filter(character=character).values_list("document", flat=True).first()
    document = document_with(original or {}, {field: getattr(character, field) for field in FIELDS})
    if books := list(books_of(character)):
        document["data"]["character_book"] = write_character_book(books)
    if scripts := [write_script(script) for script in character.scripts.all()]:
        document["data"]["extensions"]["regex_scripts"] = scripts
    return document


def card_json(character: Character) -> bytes:
    return json.dumps(card_document(character), ensure_ascii=False, indent=2).encode()


def card_png(character: Character) -> bytes:
    document = card_document(character)
    # Older apps read only the first chunk, and only if it says V2.
    versions = {"chara": document | {"spec": V2, "spec_version": "2.0"}}
    if document["spec"] == V3:
        versions["ccv3"] = document
    texts = {key: base64.b64encode(json.dumps(one, ensure_ascii=False).encode()) for key, one in versions.items()}
    return png.with_texts(picture_png(character.picture), texts)
