"""What the macros of a chat can see."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

from chatapp.accounts.models import User
from chatapp.chats.models import Speaker
from chatapp.macros.scope import Scope
from chatapp.turns.history import Line
from chatapp.turns.setup import Setup


def scope_for(
    setup: Setup, *, now: datetime, seed: str, variables: dict[str, Any], lines: Sequence[Line] = ()
) -> Scope:
    """The same arguments give the same expansions, so a request can be rebuilt."""
    card = setup.card
    written = [line for line in reversed(lines[-20:]) if line.speaker != Speaker.NUDGE]
    by_user = [line for line in written if not line.is_reply]
    # The message that is being answered does not end the user's absence.
    earlier = by_user[1:] if written and not written[0].is_reply else by_user
    return Scope(
        char=setup.char_name,
        user=setup.user_name,
        fields={
            **setup.character.macro_fields,
            "scenario": card.scenario,
            "mesExamples": card.examples,
            "charPrompt": card.system_prompt,
            "persona": card.persona,
            "model": setup.connection.model if setup.connection else "",
        },
        now=now.astimezone(ZoneInfo(setup.user.time_zone)),
        rng=Random(seed),
        pick_seed=setup.chat.pk or 0,
        variables=dict(variables),
        global_variables=dict(setup.user.global_variables),
        last_message=written[0].text if written else "",
        last_user_message=by_user[0].text if by_user else "",
        last_char_message=next((line.text for line in written if line.is_reply), ""),
        last_message_id=lines[-1].depth if lines else None,
        idle=now - earlier[0].created if earlier else None,
    )


def scratch(scope: Scope) -> Scope:
    """A copy whose writes and draws leave the turn untouched."""
    return replace(scope, rng=Random(0), variables=dict(scope.variables), global_variables=dict(scope.global_variables))


def keep_global_variables(user: User, scope: Scope) -> None:
    if scope.global_variables != user.global_variables:
        user.global_variables = scope.global_variables
        user.save(update_fields=["global_variables"])
