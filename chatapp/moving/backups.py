"""A SillyTavern user's data folder, or the backup zip of it. Its keys are never read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from chatapp.characters import lenient
from chatapp.characters.actions import choose
from chatapp.characters.cards import Card
from chatapp.characters.errors import BadFile
from chatapp.characters.models import Character
from chatapp.memories.models import Story
from chatapp.moving.backup_settings import TavernSettings
from chatapp.moving.chat_files import ParsedChat
from chatapp.moving.recognizing import ParsedMemories, things_in
from chatapp.moving.sources import Source
from chatapp.moving.storing import Importer
from chatapp.personas.models import Persona
from chatapp.presets.files import ParsedPreset
from lorebook.formats import ParsedBook, parse_json
from lorebook.models import Book

T = TypeVar("T")
CHARACTERS, CHATS, WORLDS, AVATARS, PRESETS = "characters", "chats", "worlds", "User Avatars", "OpenAI Settings"
SETTINGS, MEMORIES = "settings.json", "memories"
_FOLDERS = {CHARACTERS, CHATS, WORLDS, AVATARS, PRESETS}

_TEXT_COMPLETION = (
    "instruct",
    "context",
    "sysprompt",
    "reasoning",
    "TextGen Settings",
    "KoboldAI Settings",
    "NovelAI Settings",
)
_REASONS = {
    "secrets.json": gettext_lazy("Keys are never imported. Add a connection and paste yours there."),
    "backups": gettext_lazy("These repeat the chats and settings."),
    "longtale": gettext_lazy("These records are for reading, and are not imported."),
    CHARACTERS: gettext_lazy("Longtale shows no sprites."),
    AVATARS: gettext_lazy("No persona uses these pictures."),
    "QuickReplies": gettext_lazy("Longtale has no slash commands."),
    "extensions": gettext_lazy("SillyTavern's extensions do not run here."),
    **dict.fromkeys(("user", "assets"), gettext_lazy("Longtale has no attachments, galleries or sounds.")),
    **dict.fromkeys(("backgrounds", "themes", "movingUI"), gettext_lazy("Longtale has its own look.")),
    **dict.fromkeys(("thumbnails", "vectors"), gettext_lazy("These are caches, which Longtale makes for itself.")),
    **dict.fromkeys(_TEXT_COMPLETION, gettext_lazy("These are for text completion. Longtale uses chat completion.")),
}


def backup_root(files: list[Source]) -> PurePosixPath | None:
    """The folder among the files that is laid out as a user's data, if there is one."""
    roots = {folder.parent for source in files for folder in source.path.parents if folder.name in _FOLDERS}
    names = {source.path for source in files}
    settled = {root for root in roots if root / SETTINGS in names}
    # Without settings, only cards beside their chats tell it from somebody's own collection.
    folders = {folder for name in names for folder in name.parents}
    roots = settled or {root for root in roots if {root / CHARACTERS, root / CHATS} <= folders}
    if not roots:
        return None
    nearest = sorted(root for root in roots if len(root.parts) == min(len(other.parts) for other in roots))
    if len(nearest) > 1:
        words = _("It holds the data of several users. Import one of these folders: %(names)s.")
        raise BadFile(words % {"names": ", ".join(map(str, nearest[:10]))})
    return nearest[0]


class Backup:
    """Links and choices are set only on what is new, so that a second import undoes nothing that the user has done."""

    def __init__(self, importer: Importer, files: list[Source], root: PurePosixPath) -> None:
        self.importer, self.user = importer, importer.user
        inside = [source for source in files if source.path.is_relative_to(root)]
        self.unread = {(name := str(one.path.relative_to(root))): replace(one, name=name) for one in inside}
        self.outside = [source for source in files if not source.path.is_relative_to(root)]
        self.settings = TavernSettings({})
        self.has_settings = SETTINGS in self.unread
        # Each by the name of its file, which is what SillyTavern refers to it by.
        self.books: dict[str, Book] = {}
        self.characters: dict[str, Character] = {}
        self.personas: dict[str, Persona] = {}
        self.stories: dict[str, list[Story]] = {}
        self.new: set[Book | Character] = set()

    def bring_in(self) -> list[Source]:
        """Returns the files that have no place in the layout and should be tried one by one."""
        wanted = {CHARACTERS, CHATS, WORLDS, PRESETS, MEMORIES}
        self.importer.total += sum(one.size for one in self.unread.values() if one.path.parts[0] in wanted)
        settings_file = self.unread.pop(SETTINGS, None)
        if settings_file:
            with self.importer.reading(settings_file):
                self.settings = TavernSettings(lenient.mapping(parse_json(settings_file.read())))
        self._books()
        self._characters()
        self._presets()
        if settings_file:
            with self.importer.reading(settings_file):
                self._personas()
                self.settings.bring_in(self.importer, {n: book for n, book in self.books.items() if book in self.new})
        self._name_filters()
        self._chats()
        self._memories()
        self._skip_groups()
        return self._skip_the_rest()

    def _each(self, folder: str, kind: type[T], depth: int = 1) -> Iterator[tuple[Source, T]]:
        """What the folder's files hold. A thing of another kind is imported all the same, as if it had come alone."""
        for source in [one for one in self.unread.values() if one.path.parts[0] == folder]:
            if len(source.path.parts) - 1 > depth or len(source.path.parts) == 1:
                continue
            del self.unread[source.name]
            things = []
            with self.importer.reading(source):
                things = things_in(source, self.importer.zone)
            for thing in things:
                if isinstance(thing, kind):
                    yield source, thing
                else:
                    with self.importer.reading(source):
                        self.importer.store(thing)
            self.importer.done += source.size

    def _books(self) -> None:
        for source, parsed in self._each(WORLDS, ParsedBook):
            named = parsed if self.settings.is_ours else replace(parsed, name=source.path.stem[:200])
            with self.importer.reading(source):
                if stored := self.importer.book(named, match_name=True):
                    self.books[source.path.stem] = stored[0]
                    self.new |= {stored[0]} if stored[1] else set()

    def _characters(self) -> None:
        for source, card in self._each(CHARACTERS, Card):
            names = [*([] if self.settings.is_ours else [card.world]), *self.settings.extra_books(source.path.stem)]
            # In our own export the card's book is a merged copy of all of these.
            main = self.books.get(names[0]) if names else None
            with self.importer.reading(source):
                if not (stored := self.importer.card(card, main, self.settings.tags_of(source.name))):
                    continue
                character = self.characters[source.path.stem] = stored[0]
                if stored[1]:
                    self.new.add(character)
                    character.books.add(*(self.books[name] for name in names if name in self.books))
                    if self.settings.allows_scripts(source.path.name):
                        choose(character.owner, character, scripts_allowed=True)

    def _presets(self) -> None:
        live = self.settings.live_preset()
        for source, parsed in self._each(PRESETS, ParsedPreset):
            is_live = parsed.name == self.settings.preset_name and (live is None or _same_preset(live, parsed))
            with self.importer.reading(source):
                self.importer.preset(parsed, default=is_live)
            live = None if is_live else live
        if live:
            self.importer.preset(
                replace(live, name=_("%(name)s (as last used)") % {"name": live.name[:180]}), default=True
            )

    def _personas(self) -> None:
        for parsed in self.settings.personas():
            picture = None
            if source := self.unread.pop(f"{AVATARS}/{parsed.file}", None):
                with self.importer.reading(source):
                    picture = source.read()
            if not (stored := self.importer.persona(parsed, picture, self.books.get(parsed.book_name))):
                continue
            self.personas[parsed.file] = stored[0]
            for file in parsed.character_files:
                if (character := self.characters.get(PurePosixPath(file).stem)) and character in self.new:
                    choose(character.owner, character, persona=stored[0])

    def _name_filters(self) -> None:
        """There an entry's filter lists card files and tag ids. Here it lists names."""
        names = {stem: character.name for stem, character in self.characters.items()}
        for book in self.new.intersection(self.books.values()):
            assert isinstance(book, Book)
            for entry in book.entries.exclude(filter_names=[], filter_tags=[]):
                entry.filter_names = [names.get(name, name) for name in entry.filter_names]
                entry.filter_tags = [self.settings.tag_names.get(tag, tag) for tag in entry.filter_tags]
                entry.save()

    def _chats(self) -> None:
        for source, parsed in self._each(CHATS, ParsedChat, depth=2):
            folder = source.path.parent.name
            if not parsed.character_name and folder != CHATS:
                parsed.header_name = lenient.line(folder)
            persona_file = lenient.text(parsed.metadata.get("persona")) or parsed.persona_file
            with self.importer.reading(source):
                chat = self.importer.chat(
                    parsed,
                    self.characters.get(folder),
                    persona=self.personas.get(persona_file),
                    books=self.books,
                    match_title=True,
                )
                memories = lenient.text(lenient.mapping(parsed.metadata.get("longtale")).get("memories"))
                if chat and memories:
                    self.stories.setdefault(memories, []).extend(Story.objects.filter(pk=chat.store_id or 0))

    def _memories(self) -> None:
        for source, parsed in self._each(MEMORIES, ParsedMemories):
            with self.importer.reading(source):
                self.importer.memories(parsed, self.stories.get(source.name, []))

    def _skip_groups(self) -> None:
        for source in [one for one in self.unread.values() if one.path.parts[0] in ("groups", "group chats")]:
            del self.unread[source.name]
            if source.path.parts[0] == "group chats":
                reason = _("Longtale has no group chats yet. Import this file by itself to keep it readable.")
                self.importer.skip(source.name, reason)
                continue
            with self.importer.reading(source):
                name = lenient.line(lenient.mapping(parse_json(source.read())).get("name"))
                self.importer.skip(
                    source.name, _("“%(name)s” is a group. Longtale has no group chats yet.") % {"name": name}
                )

    def _skip_the_rest(self) -> list[Source]:
        rest = list(self.unread.values())
        loose = [] if self.has_settings else [one for one in rest if one.path.parts[0] not in _REASONS]
        taken = {one.name for one in loose}
        counts = Counter(one.path.parts[0] for one in rest if one.name not in taken)
        for name, count in counts.items():
            files = ngettext("%(name)s/ (%(n)d file)", "%(name)s/ (%(n)d files)", count) % {"name": name, "n": count}
            reason: Any = _REASONS.get(name, _("Longtale has no use for this."))
            self.importer.skip(name if name in self.unread else files, str(reason))
        for name in dict.fromkeys(source.path.parts[0] for source in self.outside):
            self.importer.skip(name, _("What lies outside the user's data folder was not read."))
        return loose


def _same_preset(live: ParsedPreset, saved: ParsedPreset) -> bool:
    return bool(
        live.fields["prompts"] == saved.fields["prompts"]
        and live.fields["sampling"].items() <= saved.fields["sampling"].items()
    )
