"""The parts of SillyTavern's settings.json that have a meaning here. Nothing else in it is stored."""

from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.characters import lenient
from chatapp.moving.models import Origin
from chatapp.moving.report import Kind
from chatapp.moving.storing import Importer
from chatapp.personas.files import ParsedPersona, is_personas, read_personas
from chatapp.preferences.resolve import check_overrides, settings_for
from chatapp.presets.files import ParsedPreset, is_preset, read_preset
from chatapp.presets.script_files import read_script
from lorebook.models import Book

# Each is `world_info_NAME` there and `lore_NAME` here.
LORE_SETTINGS = (
    *("depth", "include_names", "case_sensitive", "match_whole_words", "recursive", "max_recursion_steps"),
    *("min_activations", "min_activations_depth_max", "budget", "budget_cap", "use_group_scoring"),
)
BOOK_ORDERS = ("merged", "character", "user")


class TavernSettings:
    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.is_ours = "longtale" in data
        # Older versions keep the lore settings at the top.
        self.lore = lenient.mapping(data.get("world_info_settings")) or data
        self.links = lenient.mapping(self.lore.get("world_info"))
        self.extensions = lenient.mapping(data.get("extension_settings"))
        self.live = lenient.mapping(data.get("oai_settings")) if data.get("main_api") in ("openai", None) else {}
        self.preset_name = lenient.line(self.live.get("preset_settings_openai"))

    @cached_property
    def tag_names(self) -> dict[str, str]:
        return {
            lenient.text(tag.get("id")): lenient.line(tag.get("name"))
            for tag in lenient.mappings(self.data.get("tags"))
        }

    def tags_of(self, card_file: str) -> tuple[str, ...]:
        ids = _texts(lenient.mapping(self.data.get("tag_map")).get(PurePosixPath(card_file).name))
        return tuple(self.tag_names[id] for id in ids if id in self.tag_names)

    @cached_property
    def _extra_books(self) -> dict[str, list[str]]:
        links = lenient.mappings(self.links.get("charLore"))
        return {lenient.text(link.get("name")): _texts(link.get("extraBooks")) for link in links}

    def extra_books(self, card_stem: str) -> list[str]:
        return self._extra_books.get(card_stem, [])

    def allows_scripts(self, card_file: str) -> bool:
        return card_file in lenient.items(self.extensions.get("character_allowed_regex"))

    def personas(self) -> list[ParsedPersona]:
        return read_personas(self.data["power_user"]) if is_personas(self.data.get("power_user")) else []

    def live_preset(self) -> ParsedPreset | None:
        """What was in use, which need never have been saved to its file."""
        return read_preset(self.live, self.preset_name) if is_preset(self.live) else None

    def bring_in(self, importer: Importer, new_books: dict[str, Book]) -> None:
        for script in lenient.mappings(self.extensions.get("regex")):
            importer.script(read_script(script))
        line = importer.found(Kind.SETTINGS, _("Lore settings"))
        values = self._lore_settings(line.remarks)
        variables = lenient.mapping(lenient.mapping(self.extensions.get("variables")).get("global"))
        if user := importer.user:
            user.books.add(*(new_books[name] for name in _texts(self.links.get("globalSelect")) if name in new_books))
            fingerprint = lenient.fingerprint_of([values, variables])
            created = Origin.objects.get_or_create(owner=user, fingerprint=fingerprint)[1]
            if created:
                _adopt(user, values, variables, line.remarks)
            line.stored(created, reverse("preferences:mine"))
        note = lenient.mapping(self.extensions.get("note"))
        if note.get("default") or any(one.get("prompt") for one in lenient.mappings(note.get("chara"))):
            importer.skip(_("Default and per-character author's notes"), _("Here an author's note belongs to a chat."))
        if not self.is_ours:
            importer.skip(_("Other settings"), _("Connections, the look and extensions' settings do not carry over."))

    def _lore_settings(self, remarks: list[str]) -> dict[str, Any]:
        given = {f"lore_{name}": self.lore.get(f"world_info_{name}") for name in LORE_SETTINGS}
        strategy = lenient.whole(self.lore.get("world_info_character_strategy"), len(BOOK_ORDERS))
        given["lore_book_order"] = dict(enumerate(BOOK_ORDERS)).get(strategy)
        given["lore_scan_notes"] = lenient.mapping(self.extensions.get("note")).get("allowWIScan")
        values: dict[str, Any] = {}
        for name, value in given.items():
            try:
                values |= {} if value in (None, "") else check_overrides({name: value})
            except ValidationError as error:
                remarks.append(_("Left out: %(cause)s.") % {"cause": error.messages[0]})
        return values


def _texts(value: Any) -> list[str]:
    return [lenient.text(item) for item in lenient.items(value)]


def _adopt(user: User, values: dict[str, Any], variables: dict[str, Any], remarks: list[str]) -> None:
    """Only what differs is stored, and never over a choice that the user has made here."""
    user.refresh_from_db(fields=["overrides", "global_variables"])
    current = settings_for(user)
    different = {name: value for name, value in values.items() if value != getattr(current, name)}
    if kept := sorted(different.keys() & user.overrides.keys()):
        remarks.append(_("Your own choices were kept for: %(names)s.") % {"names": ", ".join(kept)})
    user.overrides = different | user.overrides
    user.global_variables = variables | user.global_variables
    user.save(update_fields=["overrides", "global_variables"])
