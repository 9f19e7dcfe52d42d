"""Stores each kind of thing for one user, and keeps the report. With no user it only reports."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.characters import lenient
from chatapp.characters.access import choices_for, usable_characters
from chatapp.characters.actions import import_parsed_card
from chatapp.characters.cards import Card
from chatapp.characters.errors import BadFile
from chatapp.characters.models import Character
from chatapp.chats.models import Chat
from chatapp.memories.files import import_facts
from chatapp.memories.models import Story
from chatapp.moving import chats
from chatapp.moving.chat_files import ParsedChat
from chatapp.moving.models import Origin
from chatapp.moving.recognizing import ParsedMemories, Thing
from chatapp.moving.report import Kind, Line, Outcome
from chatapp.moving.sources import Source
from chatapp.personas.access import default_persona
from chatapp.personas.actions import import_persona
from chatapp.personas.files import ParsedPersona
from chatapp.personas.models import Persona
from chatapp.presets.actions import import_preset, import_script
from chatapp.presets.files import ParsedPreset
from chatapp.presets.script_files import ParsedScript
from chatapp.site.limits import TooLarge
from chatapp.site.zips import DAMAGE, BadZip
from lorebook.access import own_books
from lorebook.actions import create_book
from lorebook.formats import BadBook, ParsedBook
from lorebook.models import Book

_WORDED = (BadFile, BadBook, BadZip, TooLarge)  # Their messages are written for the user.


class Importer:
    def __init__(self, user: User | None, progress: Callable[[int, int], None] = lambda done, total: None) -> None:
        self.user, self.progress = user, progress
        self.zone = ZoneInfo(user.time_zone) if user else UTC
        self.lines: list[Line] = []
        self.done = self.total = 0  # In bytes.
        self._source: Source | None = None

    @contextmanager
    def reading(self, source: Source) -> Iterator[None]:
        """A file that cannot be used is reported, and the import goes on."""
        outer, self._source = self._source, source
        start = len(self.lines)
        self.progress(self.done, self.total)
        try:
            yield
        except (*_WORDED, ValidationError, *DAMAGE) as error:
            if self.user:
                self.lines[start:] = [line for line in self.lines[start:] if line.outcome != Outcome.FOUND]
            self.fail(source.name, error)
        finally:
            self._source = outer

    def fail(self, name: str, error: Exception) -> None:
        if isinstance(error, ValidationError):
            cause = " ".join(error.messages)
        elif isinstance(error, _WORDED):
            cause = str(error)
        else:
            cause = _("It cannot be read: %(cause)s.") % {"cause": getattr(error, "strerror", None) or error}
        self.lines.append(Line(Kind.FILE, name, file=name, outcome=Outcome.FAILED, errors=[cause]))

    def skip(self, name: str, reason: str) -> None:
        self.lines.append(Line(Kind.FILE, name, outcome=Outcome.SKIPPED, remarks=[reason]))

    def found(self, kind: Kind, name: str, remarks: list[str] | None = None, **sizes: int) -> Line:
        # The very list is kept, since storing a thing may add to its remarks.
        line = Line(kind, name, file=self._source.name if self._source else "")
        line.remarks = [] if remarks is None else remarks
        for unit, size in sizes.items():
            setattr(line, unit, size)
        self.lines.append(line)
        return line

    def store(self, thing: Thing, character: Character | None = None) -> None:
        match thing:
            case Card():
                self.card(thing)
            case ParsedBook():
                self.book(thing)
            case ParsedChat():
                self.chat(thing, character)
            case ParsedPreset():
                self.preset(thing)
            case ParsedScript():
                self.script(thing)
            case ParsedPersona():
                self.persona(thing)
            case ParsedMemories():
                self.memories(thing)

    def card(self, card: Card, book: Book | None = None, tags: tuple[str, ...] = ()) -> tuple[Character, bool] | None:
        line = self.found(Kind.CHARACTER, card.name, card.remarks, entries=len(card.book.entries) if card.book else 0)
        stored = import_parsed_card(self.user, card, book=book, tags=tags) if self.user else None
        if stored:
            line.stored(stored[1], stored[0].get_absolute_url())
        persona = default_persona(self.user) if self.user and card.chats else None
        user_name = persona.name if persona else self.user.username if self.user else ""
        for chat in card.chats:
            self.chat(chats.of_card(chat, card.name, user_name), stored[0] if stored else None, match_title=True)
        return stored

    def book(self, parsed: ParsedBook, *, match_name: bool = False) -> tuple[Book, bool] | None:
        line = self.found(Kind.LOREBOOK, parsed.name, entries=len(parsed.entries))
        if self.user is None:
            return None
        fingerprint = lenient.fingerprint_of([parsed.entries, parsed.fields])
        earlier = Origin.objects.filter(owner=self.user, fingerprint=fingerprint)
        origin = (earlier.filter(name=parsed.name) if match_name or not parsed.entries else earlier).first()
        book = origin.book if origin else None
        if book is None:
            with transaction.atomic():
                book = create_book(self.user, parsed)
                Origin.objects.create(owner=self.user, fingerprint=fingerprint, name=parsed.name, book=book)
        line.stored(origin is None, book.get_absolute_url())
        return book, origin is None

    def chat(
        self,
        parsed: ParsedChat,
        character: Character | None,
        *,
        persona: Persona | None = None,
        books: dict[str, Book] | None = None,
        match_title: bool = False,
    ) -> Chat | None:
        """`books` are those that came with it, by name. Otherwise its book is looked for among the user's."""
        name = parsed.title if match_title else parsed.header_name or parsed.title
        line = self.found(Kind.CHAT, name or parsed.character_name, chats.remarks_on(parsed), messages=parsed.count)
        line.errors = parsed.bad_lines
        if (user := self.user) is None:
            return None
        character = character or self._character_for(user, parsed, line)
        persona = persona or self._persona_for(user, parsed, character)
        size = self._source.size if self._source else 0
        chat, created = chats.import_chat(
            user,
            character,
            parsed,
            persona=persona,
            match_title=match_title,
            tick=lambda share: self.progress(self.done + int(share * size), self.total),
        )
        line.stored(created, chat.get_absolute_url())
        if created:
            self._attach_books(chat, parsed, books or {}, line)
        return chat

    def _character_for(self, user: User, parsed: ParsedChat, line: Line) -> Character:
        earlier = Origin.objects.filter(owner=user, fingerprint=parsed.fingerprint, chat__isnull=False).first()
        if earlier and earlier.chat and parsed.count:
            return earlier.chat.character
        name = parsed.character_name or parsed.title or _("Unnamed")
        namesakes = usable_characters(user).filter(name=name).order_by("-pk")
        if character := namesakes.filter(owner=user).first() or namesakes.first():
            if namesakes.count() > 1:
                line.remarks.append(
                    _("Several characters are named %(name)s. It went to your newest.") % {"name": name}
                )
            return character
        words = _("No character is named %(name)s, so one was made with an empty card.")
        line.remarks.append(words % {"name": name})
        return Character.objects.create(owner=user, name=name)

    def _persona_for(self, user: User, parsed: ParsedChat, character: Character) -> Persona | None:
        namesake = user.personas.filter(name=parsed.user_name).order_by("-is_default", "-pk").first()
        return namesake or choices_for(user, character).persona or default_persona(user)

    def _attach_books(self, chat: Chat, parsed: ParsedChat, books: dict[str, Book], line: Line) -> None:
        names = lenient.mapping(parsed.metadata.get("longtale")).get("books") or parsed.metadata.get("world_info")
        for name in filter(None, map(lenient.line, lenient.items(names))):
            if book := books.get(name) or own_books(chat.owner).filter(name=name).last():
                chat.books.add(book)
            else:
                line.remarks.append(_("Its lorebook “%(name)s” is not here. Import it and attach it.") % {"name": name})

    def preset(self, parsed: ParsedPreset, *, default: bool = False) -> None:
        line = self.found(Kind.PRESET, parsed.name, parsed.remarks, prompts=parsed.prompt_count)
        if self.user:
            # Only a new one becomes the default, or a second import would undo the user's later choice.
            preset, created = import_preset(self.user, parsed)
            if created and default:
                import_preset(self.user, parsed, default=True)
            line.stored(created, preset.get_absolute_url())

    def script(self, parsed: ParsedScript) -> None:
        line = self.found(Kind.SCRIPT, parsed.name, parsed.remarks)
        if self.user:
            line.stored(import_script(self.user, parsed)[1], reverse("presets:list"))

    def persona(
        self, parsed: ParsedPersona, picture: bytes | None = None, book: Book | None = None
    ) -> tuple[Persona, bool] | None:
        line = self.found(Kind.PERSONA, parsed.name, parsed.remarks)
        if self.user is None:
            return None
        stored = import_persona(self.user, parsed, picture=picture, book=book)
        line.stored(stored[1], reverse("personas:list"))
        return stored

    def memories(self, parsed: ParsedMemories, stories: list[Story] | None = None) -> None:
        """Into the given stories, or else the one that a new chat with its character would continue."""
        line = self.found(Kind.MEMORIES, parsed.character_name, entries=len(parsed.facts))
        if self.user is None:
            return
        if stories is None:
            own = Story.objects.filter(owner=self.user, character__name=parsed.character_name)
            stories = list(own.order_by(F("chosen").desc(nulls_last=True), "-pk")[:1])
        if not stories:
            words = _("These memories of %(name)s belong to no chat here. Start one, then import this file by itself.")
            raise BadFile(words % {"name": parsed.character_name})
        line.stored(sum(import_facts(story, parsed.facts).added for story in stories) > 0, reverse("memories:list"))
