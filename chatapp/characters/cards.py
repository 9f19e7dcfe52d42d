"""Reads a character card from a file of any name, by its content."""

import base64
import io
import re
import zipfile
from dataclasses import dataclass
from typing import IO, Any

from django.utils.translation import gettext as _

from chatapp.characters import lenient, png
from chatapp.characters.archives import CardChat, Unpacked, unpack_archive
from chatapp.characters.document import body_of, fields_of, is_card
from chatapp.characters.errors import BadFile, NotACard
from chatapp.presets.script_files import ParsedScript, scripts_in
from chatapp.site.limits import CARD_BYTES, MB, TooLarge
from chatapp.site.zips import BadZip, open_zip
from lorebook.formats import BadBook, ParsedBook, parse_json, read_book
from lorebook.formats.loose import storable

__all__ = ["Card", "card_of", "is_card", "read_card"]

YAML_BYTES = MB // 2  # Its parser is slow, and such a card has just three fields.
_OTHER_PICTURE = re.compile(rb"\xff\xd8\xff|GIF8|RIFF....WEBP|....ftypavi", re.DOTALL)
_JSON_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\0\s]*[\[{]")
_YAML_NAME = re.compile(rb"^(?:\xef\xbb\xbf)?[\"']?name[\"']? *:", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Card:
    fields: dict[str, Any]  # Those of a Character.
    document: dict[str, Any]  # As written, less the book and the scripts.
    picture: bytes | None
    book: ParsedBook | None
    world: str  # The name of the book file that it is linked to.
    scripts: list[ParsedScript]
    favourite: bool
    chats: list[CardChat]
    remarks: list[str]  # What was left out.
    fingerprint: str

    @property
    def name(self) -> str:
        return str(self.fields["name"])


def read_card(file: IO[bytes]) -> Card:
    """Raises NotACard for a file of some other kind, and BadFile for one that cannot be used."""
    try:
        return card_of(_unpack(file))
    except (BadZip, BadBook, TooLarge) as error:
        raise BadFile(str(error)) from None


def card_of(unpacked: Unpacked) -> Card:
    document = unpacked.document
    if not is_card(document):
        raise NotACard(_("The file is not a character card. Other kinds go on the page “Import and export”."))
    fields, body = fields_of(document), body_of(document)
    if not fields["name"]:
        raise BadFile(_("The card has no name."))
    extensions = lenient.mapping(body.get("extensions"))
    favourite = lenient.flag(extensions.get("fav", document.get("fav")))
    # SillyTavern rewrites a card whenever it is opened or starred, which does not make it another card.
    fingerprint = lenient.fingerprint_of(body | {"extensions": extensions | {"fav": None}}, unpacked.picture or b"")

    book = None
    if lenient.mapping(body.get("character_book")).get("entries"):
        book = read_book(body["character_book"], fields["name"])
        for holder in (document, lenient.mapping(document.get("data"))):
            holder.pop("character_book", None)
    scripts = scripts_in(extensions.get("regex_scripts"))
    if scripts:
        extensions["regex_scripts"] = []
    remarks = [*unpacked.remarks, *(remark for script in scripts for remark in script.remarks)]
    world = lenient.line(extensions.get("world"))
    return Card(
        fields, document, unpacked.picture, book, world, scripts, favourite, unpacked.chats, remarks, fingerprint
    )


def _unpack(file: IO[bytes]) -> Unpacked:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(256)
    if not start:
        raise NotACard(_("The file is empty."))
    is_png, is_other_picture = start.startswith(png.SIGNATURE), _OTHER_PICTURE.match(start)
    if start.startswith(b"PK\3\4") or (is_other_picture and zipfile.is_zipfile(file)):
        with open_zip(file, file_limit=CARD_BYTES) as archive:
            return unpack_archive(archive)
    if is_other_picture:
        raise _no_card_in_picture()
    if size > CARD_BYTES:
        words = _("The file is larger than a card's limit of %(limit)d MB.") % {"limit": CARD_BYTES // MB}
        raise BadFile(words) if is_png else NotACard(words)
    file.seek(0)
    content = file.read()
    if is_png:
        return _from_png(content)
    if _JSON_START.match(start):
        try:
            return Unpacked(parse_json(content))
        except BadBook as error:  # A chat file, with one object to a line, fails here too.
            raise NotACard(str(error)) from None
    if size <= YAML_BYTES and _YAML_NAME.search(content):
        return _from_yaml(content)
    raise NotACard(_("The file is not a character card. Cards come as PNG, JSON, CHARX, YAML or BYAF."))


def _no_card_in_picture() -> NotACard:
    return NotACard(_("The picture holds no character card. Chat apps often strip it, so try the original download."))


def _from_png(content: bytes) -> Unpacked:
    encoded = png.png_text(content, "ccv3", "chara")
    if encoded is None:
        raise _no_card_in_picture()
    try:
        # Extra padding is ignored, and some writers leave theirs out.
        document = parse_json(encoded if encoded.startswith(b"{") else base64.b64decode(encoded + b"=="))
    except ValueError as error:
        raise BadFile(_("The card inside the picture is damaged. %(cause)s") % {"cause": error}) from None
    has_assets = b"tEXtchara-ext-asset_" in content
    remarks = [_("The card's sprites and other extra pictures were left out.")] if has_assets else []
    return Unpacked(document, png.with_texts(content, {}), remarks=remarks)


def _from_yaml(content: bytes) -> Unpacked:
    import yaml

    try:
        # The base loader builds only strings, lists and mappings.
        data = lenient.mapping(yaml.load(content, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = getattr(error, "problem", None) or type(error).__name__
        raise BadFile(_("The file is not valid YAML: %(cause)s.") % {"cause": cause}) from None
    keys = {"name": "name", "description": "context", "first_mes": "greeting"}
    for theirs in keys.values():
        if not isinstance(data.get(theirs, ""), str):
            raise BadFile(_("The card's “%(field)s” is not text.") % {"field": theirs})
    return Unpacked({key: storable(data.get(theirs, "")) for key, theirs in keys.items()})
