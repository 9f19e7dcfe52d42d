"""All that a user owns, as a zip laid out like SillyTavern's backup. It never holds a key."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from django.db.models import Q

from chatapp.accounts.models import User
from chatapp.characters.access import books_of
from chatapp.characters.export import card_png
from chatapp.characters.models import Character
from chatapp.characters.pictures import picture_png
from chatapp.memories.files import export_story
from chatapp.memories.models import Story
from chatapp.moving import backups
from chatapp.moving.backup_settings import BOOK_ORDERS, LORE_SETTINGS
from chatapp.moving.chat_export import PAGE, as_jsonl, file_stem, json_line, other_branches
from chatapp.personas.files import write_personas
from chatapp.preferences.resolve import settings_for
from chatapp.presets.files import write_preset
from chatapp.presets.script_files import write_script
from chatapp.site.downloads import safe_filename
from lorebook.formats import write_world_info

File = tuple[str, Iterable[bytes]]
_CALL_COLUMNS = ("id", "started", "purpose", "provider", "model", "chat_id", "prompt", "cached", "output", "cost")


def account_zip(user: User) -> Iterator[bytes]:
    """Made while it is sent, so the download starts at once and needs no room on the server."""
    sink = _Sink()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:  # type: ignore[call-overload]
        for name, chunks in _Account(user).files():
            with archive.open(name, "w") as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield sink.drain()
    yield sink.drain()


class _Sink:
    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, data: bytes) -> int:
        self.parts.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        pass

    def drain(self) -> bytes:
        data, self.parts = b"".join(self.parts), []
        return data


def _json(value: Any) -> list[bytes]:
    return [json.dumps(value, ensure_ascii=False, default=str).encode()]


class _Account:
    def __init__(self, user: User) -> None:
        self.user = user
        self.taken: set[str] = set()
        # The names of their files, by id.
        self.books: dict[int, str] = {}
        self.characters: dict[int, str] = {}
        self.stories: dict[int, str] = {}
        self.character_books: list[dict[str, Any]] = []
        self.default_preset = ""

    def stem(self, folder: str, name: str) -> str:
        """Unique in its folder, even on a disk that ignores case."""
        stem = base = PurePosixPath(safe_filename(f"{name}.x")).stem
        number = 1
        while f"{folder}/{stem}".casefold() in self.taken:
            number += 1
            stem = f"{base} ({number})"
        self.taken.add(f"{folder}/{stem}".casefold())
        return stem

    def files(self) -> Iterator[File]:
        user = self.user
        for book in user.own_books.order_by("pk"):
            self.books[book.pk] = self.stem(backups.WORLDS, book.name)
            yield f"{backups.WORLDS}/{self.books[book.pk]}.json", _json(write_world_info(book))
        yield from self.cards()
        for story in (
            Story.objects.filter(owner=user).filter(Q(facts__isnull=False) | Q(summaries__isnull=False)).distinct()
        ):
            name = f"{backups.MEMORIES}/{self.stem(backups.MEMORIES, story.character.name)}.json"
            self.stories[story.pk] = name
            yield name, [export_story(story)]
        yield from self.chats()
        for persona in user.personas.exclude(picture=""):
            yield f"{backups.AVATARS}/{persona.pk}.png", [picture_png(persona.picture)]
        for preset in user.presets.order_by("pk"):
            stem = self.stem(backups.PRESETS, preset.name)
            self.default_preset = stem if preset.is_default else self.default_preset
            yield f"{backups.PRESETS}/{stem}.json", _json(write_preset(preset))
        yield backups.SETTINGS, _json(self.settings())
        yield "longtale/account.json", _json(self.account())
        yield "longtale/usage.jsonl", self.calls()

    def cards(self) -> Iterator[File]:
        """With the shared characters that the user has chats with, as those would be of little use without."""
        wanted = Character.objects.filter(
            Q(owner=self.user) | Q(shared=True, pk__in=self.user.chats.values("character"))
        )
        for pk in wanted.order_by("pk").values_list("pk", flat=True):
            for character in Character.objects.filter(pk=pk):
                stem = self.characters[pk] = self.stem(backups.CHARACTERS, character.name)
                books = [book.pk for book in books_of(character)]
                # With somebody else's book among them, the copy inside the card is the complete one.
                if books and self.books.keys() >= set(books):
                    self.character_books.append({"name": stem, "extraBooks": [self.books[book] for book in books]})
                yield f"{backups.CHARACTERS}/{stem}.png", [card_png(character)]

    def chats(self) -> Iterator[File]:
        for pk in self.user.chats.order_by("pk").values_list("pk", flat=True):
            for chat in self.user.chats.filter(pk=pk).select_related("character", "persona"):
                if chat.character_id not in self.characters:
                    self.characters[chat.character_id] = self.stem(backups.CHARACTERS, chat.character.name)
                folder = self.characters[chat.character_id]
                name = f"{folder}/{self.stem(f'{backups.CHATS}/{folder}', file_stem(chat))}.jsonl"
                ours = {
                    "id": chat.pk,
                    "books": [
                        self.books[book] for book in chat.books.values_list("pk", flat=True) if book in self.books
                    ],
                    "memories": self.stories.get(chat.store_id or 0),
                    "persona": f"{chat.persona_id}.png" if chat.persona_id else "",
                    "settings": chat.overrides,
                }
                yield f"{backups.CHATS}/{name}", as_jsonl(chat, **ours)
                if first := next(branches := other_branches(chat), None):
                    yield f"longtale/branches/{name}", chain([first], branches)

    def settings(self) -> dict[str, Any]:
        user, chosen = self.user, settings_for(self.user)
        choices = user.character_choices.filter(character__in=self.characters)
        personas = write_personas(user.personas.order_by("pk"))
        for choice in choices.filter(persona__owner=user):
            ties = personas["persona_descriptions"][f"{choice.persona_id}.png"].setdefault("connections", [])
            ties.append({"type": "character", "id": f"{self.characters[choice.character_id]}.png"})
        return {
            "longtale": 1,
            "world_info_settings": {
                **{f"world_info_{name}": getattr(chosen, f"lore_{name}") for name in LORE_SETTINGS},
                "world_info_character_strategy": BOOK_ORDERS.index(chosen.lore_book_order),
                "world_info": {
                    "globalSelect": [self.books[book.pk] for book in user.books.all() if book.pk in self.books],
                    "charLore": self.character_books,
                },
            },
            "power_user": personas,
            "oai_settings": {"preset_settings_openai": self.default_preset},
            "extension_settings": {
                "regex": [write_script(script) for script in user.scripts.filter(preset=None, character=None)],
                "character_allowed_regex": [
                    f"{self.characters[choice.character_id]}.png" for choice in choices.filter(scripts_allowed=True)
                ],
                "variables": {"global": user.global_variables},
                "note": {"allowWIScan": chosen.lore_scan_notes},
            },
        }

    def account(self) -> dict[str, Any]:
        user = self.user
        connections = [
            # Only the host: some services put the key in the rest of the address.
            {"name": one.name, "provider": one.provider, "model": one.model, "host": urlsplit(one.base_url).hostname}
            for one in user.connections.all()
        ]
        return {
            "username": user.username,
            "time_zone": user.time_zone,
            "settings": user.overrides,
            "characters": list(user.character_choices.values("character__name", "favourite", "overrides")),
            "connections": connections,
        }

    def calls(self) -> Iterator[bytes]:
        after = 0
        while rows := list(self.user.calls.filter(pk__gt=after).order_by("pk").values(*_CALL_COLUMNS)[: 4 * PAGE]):
            after = rows[-1]["id"]
            yield b"".join(map(json_line, rows))
