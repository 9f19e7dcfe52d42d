"""What is stored for text that a person or a card supplies. Its macros are expanded once, here."""

import unicodedata
from dataclasses import replace
from typing import Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.chats import tree
from chatapp.chats.errors import Refused
from chatapp.chats.models import Message, Speaker
from chatapp.macros.bounds import MacroLimit
from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.macros.syntax import has_macros
from chatapp.site.limits import MESSAGE_CHARACTERS
from chatapp.turns.history import read_history
from chatapp.turns.scopes import keep_global_variables, scope_for
from chatapp.turns.setup import Setup
from chatapp.turns.state import TurnState, state_before

RECENT_TOKENS = 4000  # Enough history for macros such as {{lastMessage}}.


def storable(text: str) -> str:
    """Without what a database refuses: NUL, and halves of surrogate pairs."""
    return text.replace("\0", "").encode(errors="replace").decode()


def checked(text: str) -> str:
    if len(text) > MESSAGE_CHARACTERS:
        raise Refused(_("A message can hold at most %(limit)d characters.") % {"limit": MESSAGE_CHARACTERS})
    if not text.strip():
        raise Refused(_("A message needs some text. To take it out, delete it."))
    return storable(text).replace("\r\n", "\n")


def fields(setup: Setup, parent: Message | None, speaker: str, text: str, *, editing: bool = False) -> dict[str, Any]:
    """The fields of a message that a person wrote or edited."""
    text, state = checked(text), None
    if has_macros(text) or setup.scripts:
        before = state_before(tree.lineage(parent), parent.depth + 1) if parent else TurnState()
        lines = read_history(parent, context=RECENT_TOKENS).lines
        now = timezone.now()
        scope = scope_for(setup, now=now, seed=str(now), variables=before.variables, lines=lines)
        text = _finished(setup, text, scope, speaker, editing=editing)
        keep_global_variables(setup.user, scope)
        if typed := {name: value for name, value in scope.variables.items() if before.variables.get(name) != value}:
            state = replace(before, variables=scope.variables, typed=typed, fired=[]).to_json()
    return {"speaker": speaker, "name": setup.user_name, "text": text, "state": state}


def greetings(setup: Setup) -> list[Message]:
    """The card's greetings, as the unsaved alternatives of a chat's first message."""
    messages: list[Message] = []
    for text in filter(str.strip, setup.character.greetings):
        scope = scope_for(setup, now=timezone.now(), seed=f"{setup.chat.pk} {len(messages)}", variables={})
        text = _finished(setup, text.replace("\r\n", "\n"), scope, Speaker.CHARACTER)
        state = TurnState(variables=scope.variables, greeting=len(messages)).to_json()
        name = setup.character.name
        messages.append(Message(speaker=Speaker.CHARACTER, name=name, text=text, state=state, chosen=not messages))
    return messages


def ends_between_words(text: str) -> bool:
    """Whether more text can follow with no space: after white space, or in a script that has none."""
    return text[-1].isspace() or unicodedata.east_asian_width(text[-1]) in "WF"


def _finished(setup: Setup, text: str, scope: Scope, speaker: str, *, editing: bool = False) -> str:
    place: Literal["input", "output"] = "output" if speaker == Speaker.CHARACTER else "input"
    try:
        return expand(setup.scripts.apply(text, place=place, stage="store", scope=scope, editing=editing), scope)
    except MacroLimit as error:
        raise Refused(str(error)) from None
