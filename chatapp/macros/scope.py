"""All that a macro may read or change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any


@dataclass(slots=True)
class Scope:
    char: str
    user: str
    # Authored texts by the name of their macro: description, personality, scenario, persona, mesExamples...
    fields: Mapping[str, str] = field(default_factory=dict)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))  # In the user's time zone.
    rng: Random = field(default_factory=Random)
    pick_seed: int | str = 0  # The same for the whole of a chat.
    variables: dict[str, Any] = field(default_factory=dict)
    global_variables: dict[str, Any] = field(default_factory=dict)
    last_message: str = ""
    last_user_message: str = ""
    last_char_message: str = ""
    last_message_id: int | None = None
    idle: timedelta | None = None  # How long the user was away before this turn.
    outlets: Mapping[str, str] = field(default_factory=dict)
