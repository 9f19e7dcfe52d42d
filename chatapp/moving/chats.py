"""Stores imported chats. No model is called, and each chat gets a memory store of its own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.accounts.models import User
from chatapp.characters import lenient
from chatapp.characters.archives import CardChat
from chatapp.characters.models import Character
from chatapp.chats import tree
from chatapp.chats.actions import delete_chat
from chatapp.chats.models import Chat, Message, Speaker
from chatapp.macros.bounds import MacroLimit
from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.memories.stores import own_store
from chatapp.memories.summaries import keep_imported
from chatapp.moving.chat_files import ParsedChat, Place, Swipe
from chatapp.moving.models import Origin
from chatapp.personas.access import default_persona
from chatapp.personas.models import Persona
from chatapp.turns.state import TurnState

# A chat's fields, each with its name in a file's `chat_metadata`.
TEXTS = {
    "authors_note": "note_prompt",
    "scenario": "scenario",
    "system_prompt": "system_prompt",
    "examples": "mes_example",
}
IN_HISTORY = 1


def import_chat(
    user: User,
    character: Character,
    parsed: ParsedChat,
    *,
    persona: Persona | None,
    match_title: bool = False,
    tick: Callable[[float], None] = lambda share: None,
) -> tuple[Chat, bool]:
    """The chat, and whether it is new. With `match_title`, the same messages under another title are another chat."""
    earlier = Origin.objects.filter(owner=user, fingerprint=parsed.fingerprint, chat__character=character)
    for origin in (earlier.filter(name=parsed.title) if match_title else earlier).select_related("chat"):
        assert origin.chat
        if origin.complete:
            return origin.chat, False
        delete_chat(origin.chat)
    with transaction.atomic():
        store = own_store(user, persona, character)
        # Out of sight until it is whole.
        chat = Chat.objects.create(owner=user, character=character, persona=persona, store=store, archived=True)
        origin = Origin.objects.create(
            owner=user, fingerprint=parsed.fingerprint, name=parsed.title, chat=chat, complete=False
        )
    try:
        history = _History(chat, parsed, tick)
        tree.add_history(chat, history)
        with transaction.atomic():
            history.finish()
            origin.complete = True
            origin.save(update_fields=["complete"])
    except BaseException:
        delete_chat(chat)
        raise
    return chat, True


def remarks_on(parsed: ParsedChat) -> list[str]:
    """What of the file will not be as it was."""
    metadata, remarks = parsed.metadata, []
    if metadata.get("note_prompt") and _note_interval(parsed) == 0:
        remarks.append(_("Its author's note was switched off, so it was left out."))
    elif metadata.get("note_prompt") and (
        _note_interval(parsed) != 1 or lenient.whole(metadata.get("note_position"), IN_HISTORY) != IN_HISTORY
    ):
        remarks.append(_("Its author's note is now sent on every turn, near the end of the chat."))
    if any(lenient.mapping(metadata.get("timedWorldInfo")).values()):
        remarks.append(_("Its sticky and cooldown timers start afresh."))
    if metadata.get("script_injects"):
        remarks.append(_("The prompts that slash commands had put into it were left out."))
    if count := parsed.attachments:
        words = ngettext(
            "The attachments of %(n)d message were left out.", "The attachments of %(n)d messages were left out.", count
        )
        remarks.append(words % {"n": count})
    if len(parsed.speakers) > 1:
        remarks.append(_("Several characters speak in it. All their messages are kept, but only one can answer."))
    return remarks


def of_card(chat: CardChat, character_name: str, user_name: str) -> ParsedChat:
    places = [
        Place(
            Speaker.USER if message.is_user else Speaker.CHARACTER,
            user_name if message.is_user else character_name,
            [Swipe(text, created=message.created) for text in message.texts],
            message.chosen,
        )
        for message in chat.messages
        if message.texts
    ]
    return ParsedChat(lenient.line(chat.title), partial(iter, places), header_name=character_name).survey()


def import_card_chats(user: User, character: Character, chats: Iterable[CardChat]) -> list[Chat]:
    """The chats that a BYAF card brings with it."""
    persona = default_persona(user)
    parsed = (of_card(chat, character.name, persona.name if persona else user.username) for chat in chats)
    return [import_chat(user, character, one, persona=persona, match_title=True)[0] for one in parsed]


def _note_interval(parsed: ParsedChat) -> int:
    return lenient.whole(parsed.metadata.get("note_interval"), 1)


class _History:
    """The unsaved messages of each place in turn, and then what the chat learns from having read them all."""

    def __init__(self, chat: Chat, parsed: ParsedChat, tick: Callable[[float], None]) -> None:
        self.chat, self.parsed, self.tick = chat, parsed, tick
        self.ours = lenient.mapping(parsed.metadata.get("longtale"))
        self.dates: list[datetime] = []  # The first and the latest.
        self.summary: tuple[Message, str] | None = None

    def __iter__(self) -> Iterator[list[Message]]:
        visible = replies = greeting = 0
        date = timezone.now()
        for depth, place in enumerate(self.parsed.places()):
            self.tick(depth / self.parsed.count)
            date = place.shown.created or date
            if place.shown.created:
                self.dates = [self.dates[0], max(date, self.dates[-1])] if self.dates else [date]
            messages = [self._message(place, index, date) for index in range(len(place.swipes))]
            if depth == 0 and place.speaker == Speaker.CHARACTER:
                greeting = place.chosen
                self._expand_greetings(messages)
            if summary := lenient.text(lenient.mapping(place.shown.extra.get("extra")).get("memory")):
                self.summary = messages[place.chosen], summary
            visible += not place.hidden
            replies += not place.hidden and place.speaker == Speaker.CHARACTER
            # On the last few, so that a swipe or a deletion at the end still finds the variables.
            if depth >= self.parsed.count - 20:
                variables = lenient.mapping(self.parsed.metadata.get("variables"))
                state = TurnState(variables, messages=visible, replies=replies, counted_to=depth, greeting=greeting)
                for message in messages:
                    message.state = state.to_json()
            yield messages

    def _message(self, place: Place, index: int, date: datetime) -> Message:
        swipe = place.swipes[index]
        return Message(
            speaker=place.speaker,
            name=place.name,
            text=swipe.text,
            thinking=swipe.thinking,
            created=swipe.created or date,
            extra=swipe.extra,
            hidden=place.hidden,
            chosen=index == place.chosen,
        )

    def _expand_greetings(self, messages: list[Message]) -> None:
        """SillyTavern stores greetings with their macros, and expands each when it is shown."""
        character, persona = self.chat.character, self.chat.persona
        user_name = self.parsed.user_name or (persona.name if persona else self.chat.owner.username)
        for message in [] if self.ours else messages:
            with suppress(MacroLimit):
                message.text = expand(message.text, Scope(character.char_name, user_name, character.macro_fields))

    def finish(self) -> None:
        chat, metadata = self.chat, self.parsed.metadata
        for name, key in TEXTS.items():
            setattr(chat, name, lenient.text(metadata.get(key)))
        if _note_interval(self.parsed) == 0:
            chat.authors_note = ""
        chat.title = self.parsed.title
        chat.authors_note_depth = lenient.whole(metadata.get("note_depth"), chat.authors_note_depth)
        chat.pinned, chat.archived = (lenient.flag(self.ours.get(name)) for name in ("pinned", "archived"))
        if self.dates:
            chat.created, chat.updated = self.dates[0], min(self.dates[-1], timezone.now())
        chat.save()
        if self.summary:
            keep_imported(chat, *self.summary)
