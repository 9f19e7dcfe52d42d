"""SillyTavern's persona backup. Its settings file holds the same keys."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from chatapp.characters import lenient
from chatapp.characters.errors import BadFile
from chatapp.personas.models import Persona

IN_PROMPT, ABOVE_NOTE, BELOW_NOTE, AT_DEPTH, NOWHERE = 0, 2, 3, 4, 9
NOTE_DEPTH = 4


@dataclass(frozen=True, slots=True)
class ParsedPersona:
    file: str  # The name of its picture, which is its identity there.
    fields: dict[str, Any]  # Those of a Persona.
    book_name: str
    is_default: bool
    character_files: list[str]  # The cards that it is tied to.
    remarks: list[str]

    @property
    def name(self) -> str:
        return str(self.fields["name"])


def is_personas(data: Any) -> bool:
    return isinstance(lenient.mapping(data).get("personas"), dict)


def read_personas(data: Any) -> list[ParsedPersona]:
    if not is_personas(data):
        raise BadFile(_("The file is not a backup of personas."))
    details = lenient.mapping(data.get("persona_descriptions"))
    return [
        _persona(file, name, lenient.mapping(details.get(file)), file == data.get("default_persona"))
        for file, name in data["personas"].items()
    ]


def _persona(file: str, name: Any, data: dict[str, Any], is_default: bool) -> ParsedPersona:
    position, description = lenient.whole(data.get("position"), IN_PROMPT), lenient.text(data.get("description"))
    depths = {ABOVE_NOTE: NOTE_DEPTH, BELOW_NOTE: NOTE_DEPTH, AT_DEPTH: lenient.whole(data.get("depth"), 2)}
    fields = {
        "name": lenient.line(name) or _("Unnamed"),
        "title": lenient.line(data.get("title")),
        "description": "" if position == NOWHERE else description,
        "notes": description if position == NOWHERE else lenient.text(data.get("notes")),
        "depth": depths.get(position),
    }
    fields["fingerprint"] = lenient.fingerprint_of([file, fields])
    remarks = []
    if description and position == NOWHERE:
        remarks.append(_("The description of %(name)s was set not to be sent, so it is kept as a note.") % fields)
    ties = [tie for tie in lenient.mappings(data.get("connections")) if tie.get("type") == "character"]
    files = [lenient.text(tie.get("id")) for tie in ties]
    return ParsedPersona(file, fields, lenient.line(data.get("lorebook")), is_default, files, remarks)


def write_personas(personas: Iterable[Persona]) -> dict[str, Any]:
    by_file = {f"{persona.pk}.png": persona for persona in personas}
    return {
        "personas": {file: persona.name for file, persona in by_file.items()},
        "persona_descriptions": {file: _details(persona) for file, persona in by_file.items()},
        "default_persona": next((file for file, persona in by_file.items() if persona.is_default), None),
    }


def _details(persona: Persona) -> dict[str, Any]:
    only_notes = bool(persona.notes) and not persona.description
    return {
        "description": persona.notes if only_notes else persona.description,
        "title": persona.title,
        "position": NOWHERE if only_notes else IN_PROMPT if persona.depth is None else AT_DEPTH,
        "depth": 2 if persona.depth is None else persona.depth,
        "role": 0,
        "lorebook": next((book.name for book in persona.books.all()), ""),
        **({"notes": persona.notes} if persona.notes and not only_notes else {}),
    }
