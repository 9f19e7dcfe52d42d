"""What a file holds, judged by its content."""

import base64
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from django.utils.translation import gettext as _

from chatapp.characters import lenient, png
from chatapp.characters.archives import Unpacked
from chatapp.characters.cards import Card, card_of, is_card, read_card
from chatapp.characters.errors import BadFile, NotACard
from chatapp.memories import files as memory_files
from chatapp.moving.chat_files import ParsedChat, is_chat, read_chat
from chatapp.moving.sources import Source
from chatapp.personas.files import ParsedPersona, is_personas, read_personas
from chatapp.presets.files import ParsedPreset, is_preset, read_preset
from chatapp.presets.script_files import ParsedScript, is_scripts, read_scripts
from lorebook.formats import ParsedBook, is_book, parse_json, read_book


@dataclass(frozen=True, slots=True)
class ParsedMemories:
    character_name: str
    facts: list[memory_files.FactInFile]


Thing = Card | ParsedBook | ParsedChat | ParsedPreset | ParsedScript | ParsedPersona | ParsedMemories


class OtherArchive(BadFile):
    """A zip that is no card. It may hold files of any kind."""


def things_in(source: Source, zone: tzinfo) -> list[Thing]:
    with source.open() as file:
        start = file.read(256)
        file.seek(0)
        if start.startswith(b"PK"):
            try:
                return [read_card(file)]
            except NotACard:
                raise OtherArchive(_("An archive inside another is not opened. Import it by itself.")) from None
        source.check_size()
        if is_chat(file):
            return [read_chat(source.open, source.path.stem, zone)]
        file.seek(0)
        if start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"{", b"["):
            return _in_json(file.read(), source.path.stem)
        try:
            return [read_card(file)]
        except NotACard:
            file.seek(0)
            if start.startswith(png.SIGNATURE) and (encoded := png.png_text(file.read(), "naidata")):
                return [_novelai_book(encoded, source.path.stem)]
            if not start or start.startswith((png.SIGNATURE, b"\xff\xd8", b"RIFF", b"GIF")):
                raise
    raise _unknown()


def _in_json(content: bytes, name: str) -> list[Thing]:
    data: Any = parse_json(content)
    if memory_files.is_memories_file(data):
        facts = memory_files.read_file(content) if data.get("facts") else []
        return [ParsedMemories(lenient.line(data.get("character")), facts)]
    if is_book(data) and not str(lenient.mapping(data).get("spec")).startswith("chara"):
        return [read_book(data, name)]
    if is_scripts(data):
        return list(read_scripts(data))
    if is_personas(data):
        return list(read_personas(data))
    if is_preset(data):
        return [read_preset(data, name)]
    if "power_user" in lenient.mapping(data):
        raise BadFile(_("This is SillyTavern's settings file. Import the backup or the folder that holds it."))
    # Text-completion templates have a name too, which is all that the oldest cards need.
    if not {"input_sequence", "story_string", "rep_pen"}.isdisjoint(lenient.mapping(data)):
        raise BadFile(_("This is a text-completion preset or template. Longtale uses chat completion only."))
    if is_card(data):
        return [card_of(Unpacked(data))]
    raise _unknown()


def _novelai_book(encoded: bytes, name: str) -> ParsedBook:
    try:
        content = base64.b64decode(encoded + b"==")
    except ValueError:
        raise BadFile(_("The lorebook inside the picture is damaged.")) from None
    return read_book(parse_json(content), name)


def _unknown() -> BadFile:
    return BadFile(_("The file is not a card, lorebook, chat, preset, script, persona backup or SillyTavern backup."))
