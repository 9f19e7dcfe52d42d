"""Everything chosen for a chat, by the chat, the character or the user, gathered once per turn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.characters.access import choices_for
from chatapp.characters.models import Character, CharacterChoices
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat
from chatapp.connections.access import default_connection, usable_connections
from chatapp.connections.models import Connection
from chatapp.lore.books import AttachedBook, books_for
from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.personas.access import default_persona
from chatapp.personas.models import Persona
from chatapp.preferences.declared import Settings
from chatapp.preferences.resolve import settings_for
from chatapp.presets.access import default_preset
from chatapp.presets.models import Preset
from chatapp.presets.scripts import Scripts, scripts_for
from chatapp.prompt.values import AuthoredRole, Card, PromptList

LARGEST_DEFAULT_RESERVE = 1024


@dataclass(frozen=True)
class Setup:
    """Each part is read from the database when it is first wanted, so use it from synchronous code."""

    chat: Chat

    @property
    def user(self) -> User:
        return self.chat.owner

    @property
    def character(self) -> Character:
        return self.chat.character

    @property
    def persona(self) -> Persona | None:
        return self.chat.persona

    @property
    def user_name(self) -> str:
        return self.persona.name if self.persona else self.user.username

    @property
    def char_name(self) -> str:
        return self.character.char_name

    @cached_property
    def choices(self) -> CharacterChoices:
        return choices_for(self.user, self.character)

    @cached_property
    def settings(self) -> Settings:
        return settings_for(self.user, self.choices.overrides, self.chat.overrides)

    @cached_property
    def connection(self) -> Connection | None:
        for chosen in (self.chat.connection, self.choices.connection):
            if chosen and (chosen.owner_id == self.user.pk or usable_connections(self.user).contains(chosen)):
                break
        else:
            chosen = default_connection(self.user)
        if chosen and chosen.owner_id == self.user.pk:
            chosen.owner = self.user  # Saves the call a query.
        return chosen

    @cached_property
    def preset(self) -> Preset | None:
        return self.chat.preset or self.choices.preset or default_preset(self.user)

    @cached_property
    def prompts(self) -> PromptList:
        return self.preset.prompt_list if self.preset else PromptList()

    @cached_property
    def scripts(self) -> Scripts:
        return scripts_for(self.user, self.preset, self.character, self.choices)

    @cached_property
    def books(self) -> list[AttachedBook]:
        return books_for(self.chat, self.persona, self.character, self.user)

    @cached_property
    def card(self) -> Card:
        chat, character = self.chat, self.character
        return Card(
            description=character.description,
            personality=character.personality,
            scenario=chat.scenario or character.scenario,
            examples=chat.examples or character.examples,
            system_prompt=chat.system_prompt or character.system_prompt,
            post_history=character.post_history_instructions,
            depth_prompt=character.depth_prompt,
            depth_prompt_depth=character.depth_prompt_depth,
            depth_prompt_role=cast(AuthoredRole, character.depth_prompt_role),
            persona=self.persona.description if self.persona else "",
            persona_depth=self.persona.depth if self.persona else None,
            authors_note=chat.authors_note,
            authors_note_depth=chat.authors_note_depth,
        )

    @property
    def sampling(self) -> dict[str, Any]:
        sampling: dict[str, Any] = self.preset.sampling if self.preset else {}
        if "max_tokens" in sampling:
            # Some servers refuse a request whose prompt and output limit together pass the context.
            return sampling | {"max_tokens": min(sampling["max_tokens"], self.largest_reserve)}
        return sampling

    @property
    def stop(self) -> tuple[str, ...]:
        stops = self.preset.stop if self.preset else ()
        return tuple(expand(stop, Scope(self.char_name, self.user_name)) for stop in stops)

    @cached_property
    def context(self) -> int:
        """A preset may narrow the connection's context, never widen it."""
        context = self.require_connection().context
        return min(context, self.preset.context) if self.preset and self.preset.context else context

    @property
    def reserve(self) -> int:
        usual = min(self.context // 8, LARGEST_DEFAULT_RESERVE)
        wanted: int = self.settings.reply_reserve or self.sampling.get("max_tokens") or usual
        return min(wanted, self.largest_reserve)

    @property
    def largest_reserve(self) -> int:
        return self.context // 2

    @property
    def capacity(self) -> int:
        """The most that a request may hold, in our own count."""
        return int((self.context - self.reserve) / self.chat.token_scale)

    @property
    def session(self) -> str:
        return salted_hmac("session", str(self.chat.pk), algorithm="sha256").hexdigest()[:32]

    def require_connection(self) -> Connection:
        if self.connection is None:
            raise Refused(_("There is no model to answer yet. Add a connection in Settings, then retry."))
        return self.connection


def persona_for(user: User, character: Character) -> Persona | None:
    """Who the user is in a new chat with this character."""
    return choices_for(user, character).persona or default_persona(user)


def load_setup(chat: Chat) -> Setup:
    return Setup(chat)
