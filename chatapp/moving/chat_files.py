"""SillyTavern's chat files: a header line, then a message to a line. A file is never held in memory whole."""

import hashlib
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import IO, Any
from urllib.parse import unquote

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.characters import lenient
from chatapp.characters.errors import BadFile
from chatapp.chats.models import Speaker
from chatapp.moving.dates import read_date
from chatapp.site.limits import CHAT_MESSAGES, MB
from lorebook.formats import BadBook, parse_json

LONGEST_LINE = 32 * MB
MOST_SWIPES = 4 * CHAT_MESSAGES
MOST_BAD_LINES = 1_000
LISTED_BAD_LINES = 20
SPEAKER_KEY = "longtale_speaker"  # For the one speaker that SillyTavern has no word for.

_HEADER_KEYS = {"chat_metadata", "user_name", "character_name"}
_READ_KEYS = {"name", "is_user", "is_system", "mes", "send_date", "swipes", "swipe_id", "swipe_info", "extra"}
_TYPES = {"narrator": Speaker.NARRATOR, "comment": Speaker.OUT_OF_CHARACTER}


@dataclass(frozen=True, slots=True)
class Swipe:
    text: str
    thinking: str = ""
    created: datetime | None = None
    extra: dict[str, Any] = field(default_factory=dict)  # Its other fields, kept for export.


@dataclass(frozen=True, slots=True)
class Place:
    """One line: a message and its alternatives."""

    speaker: str
    name: str
    swipes: list[Swipe]
    chosen: int = 0
    hidden: bool = False

    @property
    def shown(self) -> Swipe:
        return self.swipes[self.chosen]


@dataclass(slots=True)
class ParsedChat:
    title: str
    places: Callable[[], Iterator[Place]]  # Reads the file again.
    metadata: dict[str, Any] = field(default_factory=dict)
    header_name: str = ""
    count: int = 0
    fingerprint: str = ""
    speakers: dict[str, None] = field(default_factory=dict)  # The characters' names, in order of appearance.
    user_name: str = ""
    persona_file: str = ""
    attachments: int = 0
    bad_lines: list[str] = field(default_factory=list)

    @property
    def character_name(self) -> str:
        return self.header_name or next(iter(self.speakers), "")

    def survey(self) -> "ParsedChat":
        """Read it through once, to learn all that must be known before anything is stored."""
        digest, swipes = hashlib.sha256(), 0
        for place in self.places():
            self.count += 1
            swipes += len(place.swipes)
            if self.count > CHAT_MESSAGES or swipes > MOST_SWIPES:
                words = _("A chat may have at most %(messages)d messages and %(swipes)d swipes.")
                raise BadFile(words % {"messages": CHAT_MESSAGES, "swipes": MOST_SWIPES})
            texts = [swipe.text for swipe in place.swipes]
            digest.update(ascii((str(place.speaker), place.name, place.hidden, place.chosen, texts)).encode())
            self._note(place)
        self.fingerprint = digest.hexdigest()
        return self

    def _note(self, place: Place) -> None:
        extra = place.shown.extra
        self.attachments += any(map(lenient.mapping(extra.get("extra")).get, ("media", "files", "image", "file")))
        if place.speaker == Speaker.CHARACTER and place.name and (place.name in self.speakers or not place.hidden):
            self.speakers[place.name] = None
        elif place.speaker == Speaker.USER:
            self.user_name = place.name or self.user_name
            self.persona_file = unquote(lenient.text(extra.get("force_avatar")).replace("=", "/").rpartition("/")[2])


def is_chat(file: IO[bytes]) -> bool:
    """It looks past the first line, which may be the damaged one."""
    for _number, line in islice(_lines(file), 3):
        if any(f'"{key}"' in line for key in ("mes", *_HEADER_KEYS)):
            try:
                data = _parse(line)
            except ValueError:
                continue
            if "mes" in data or (_is_header(data) and "entries" not in data and "spec" not in data):
                return True
    return False


def read_chat(open_file: Callable[[], IO[bytes]], title: str, zone: tzinfo = UTC) -> ParsedChat:
    """Lines that cannot be read are left out, and listed by number in `bad_lines`."""

    def places() -> Iterator[Place]:
        bad: list[str] = []
        with open_file() as file:
            for index, (number, line) in enumerate(_lines(file)):
                try:
                    data = _parse(line)
                    if index == 0 and _is_header(data):
                        _read_header(data, chat)
                    else:
                        yield _place(data, zone)
                except ValueError as error:
                    bad.append(_("Line %(number)d was left out: %(cause)s.") % {"number": number, "cause": error})
                if len(bad) > MOST_BAD_LINES:
                    raise BadFile(_("Too many lines cannot be read. %(first)s") % {"first": bad[0]})
        chat.bad_lines = bad[:LISTED_BAD_LINES]
        if more := len(bad[LISTED_BAD_LINES:]):
            chat.bad_lines.append(ngettext("So was %(n)d more line.", "So were %(n)d more lines.", more) % {"n": more})

    chat = ParsedChat(lenient.line(title), places)
    if not chat.survey().count and chat.bad_lines:
        raise BadFile(" ".join([_("No message in the chat can be read."), *chat.bad_lines]))
    return chat


def _lines(file: IO[bytes]) -> Iterator[tuple[int, str]]:
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape" if "8" in encoding else "replace")
    number, whole = 0, True
    try:
        while line := text.readline(LONGEST_LINE):
            number += whole
            if whole and line.strip():
                yield number, line
            whole = line.endswith("\n")
    finally:
        if not file.closed:
            text.detach()


def _parse(line: str) -> dict[str, Any]:
    if len(line) >= LONGEST_LINE:
        raise ValueError(_("it is longer than %(limit)d MB") % {"limit": LONGEST_LINE // MB})
    try:
        data = parse_json(line.encode())
    except UnicodeEncodeError:
        raise ValueError(_("it is not UTF-8 text")) from None
    except BadBook:
        raise ValueError(_("it is not valid JSON")) from None
    if not isinstance(data, dict):
        raise ValueError(_("it is not a message"))
    return data


def _is_header(data: dict[str, Any]) -> bool:
    return "mes" not in data and not _HEADER_KEYS.isdisjoint(data)


def _read_header(data: dict[str, Any], chat: ParsedChat) -> None:
    chat.metadata = lenient.mapping(data.get("chat_metadata"))
    character, user = (lenient.line(data.get(key)) for key in ("character_name", "user_name"))
    chat.header_name = "" if character == "unused" else character
    chat.user_name = chat.user_name or ("" if user == "unused" else user)
    chat.title = lenient.line(lenient.mapping(chat.metadata.get("longtale")).get("title", chat.title))


def _words(value: Any) -> str:
    # Chub wraps each text in an object.
    value = value.get("message", value) if isinstance(value, dict) else value
    if isinstance(value, dict | list):
        raise ValueError(_("its text is not text"))
    return lenient.text(value)


def _swipe(text: str, details: dict[str, Any], zone: tzinfo) -> Swipe:
    inner = dict(lenient.mapping(details.get("extra")))
    thinking = lenient.text(inner.pop("reasoning", ""))
    inner.pop(SPEAKER_KEY, None)
    extra = {key: value for key, value in details.items() if key not in _READ_KEYS} | (
        {"extra": inner} if inner else {}
    )
    return Swipe(text, thinking, read_date(details.get("send_date"), zone), extra)


def _place(data: dict[str, Any], zone: tzinfo) -> Place:
    if "mes" not in data and not data.get("swipes"):
        raise ValueError(_("it has no “mes”, the message's text"))
    texts = [_words(swipe) for swipe in lenient.items(data.get("swipes"))] or [""]
    shown = None if data.get("mes") is None else _words(data["mes"])
    chosen = lenient.whole(data.get("swipe_id"), -1, MOST_SWIPES)
    if not 0 <= chosen < len(texts):
        if shown is not None and shown not in texts and texts != [""]:
            texts.append(shown)
        chosen = texts.index(shown) if shown is not None and shown in texts else 0
    infos = dict(enumerate(map(lenient.mapping, lenient.items(data.get("swipe_info")))))
    # The line itself is newer than its copy among the swipes: edits and expanded macros reach only the line.
    infos[chosen] = infos.get(chosen, {}) | {key: value for key, value in data.items() if value not in (None, {})}
    texts[chosen] = texts[chosen] if shown is None else shown

    extra = lenient.mapping(data.get("extra"))
    kind = lenient.text(extra.get("type"))
    speaker = _TYPES.get(kind, Speaker.USER if lenient.flag(data.get("is_user")) else Speaker.CHARACTER)
    return Place(
        Speaker.OUT_OF_CHARACTER if extra.get(SPEAKER_KEY) == Speaker.OUT_OF_CHARACTER else speaker,
        lenient.line(data.get("name")),
        [_swipe(text, infos.get(index, {}), zone) for index, text in enumerate(texts)],
        chosen,
        hidden=lenient.flag(data.get("is_system"), default=kind == "comment"),
    )
