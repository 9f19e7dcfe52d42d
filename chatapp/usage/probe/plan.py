"""The probe's requests, made of the user's own character."""

import secrets
from dataclasses import dataclass
from decimal import Decimal
from itertools import count

from django.db.models import Case, QuerySet, Subquery, When

from chatapp.accounts.models import User
from chatapp.characters.access import usable_characters
from chatapp.characters.models import Character
from chatapp.chats.models import Chat
from chatapp.connections.models import Connection
from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.usage.estimates import estimate, guess_tokens
from providers.types import ChatRequest, Section

REPEAT, GROWTH, LATE_SYSTEM = "repeat", "growth", "late_system"
REPLY_TOKENS = 16
BASE_TOKENS = 2400
# Uneven, so that the cached counts have no common factor but the block. The last is an ordinary exchange.
GROWTH_TOKENS = (20, 45, 100, 300)
OPENING_MESSAGES = 5


@dataclass(frozen=True, slots=True)
class Experiment:
    """A conversation of its own: each step adds to the last request and its reply. An empty one asks again."""

    name: str
    opening: tuple[Section, ...]
    steps: tuple[tuple[Section, ...], ...]


@dataclass(frozen=True, slots=True)
class Plan:
    experiments: tuple[Experiment, ...]

    @property
    def requests(self) -> list[ChatRequest]:
        """As they will be, but for the model's few words in between."""
        requests = []
        for experiment in self.experiments:
            sections = experiment.opening
            for step in ((), *experiment.steps):
                sections += step
                requests.append(request_of(sections))
        return requests


def characters_to_try(user: User) -> QuerySet[Character]:
    """The one that the user last talked to comes first."""
    latest = Chat.objects.filter(owner=user).order_by("-updated").values("character")[:1]
    return usable_characters(user).order_by(Case(When(pk=Subquery(latest), then=0), default=1), "-pk")


def request_of(sections: tuple[Section, ...], session: str = "") -> ChatRequest:
    return ChatRequest(sections, reserve=REPLY_TOKENS, sampling={"max_tokens": REPLY_TOKENS}, session=session)


def cost_of(connection: Connection, requests: list[ChatRequest]) -> Decimal | None:
    """If nothing at all is cached."""
    costs = [estimate(connection, request, warm=False) for request in requests]
    return None if None in costs else sum(filter(None, costs), Decimal(0))


def tokens_in(requests: list[ChatRequest]) -> int:
    return round(sum(guess_tokens(section.text) for request in requests for section in request.sections), -2)


def plan_probe(connection: Connection, character: Character, user_name: str) -> Plan:
    rules = connection.profile.cache
    # Well past the provider's minimum, and well within the context, however the model counts.
    size = min(max(BASE_TOKENS, rules.minimum * 3 // 2 + rules.granularity), connection.context * 2 // 5)
    prose = _Prose(character, user_name)

    def opening() -> tuple[Section, ...]:
        # The salt comes first, so that nothing sent before can warm any of what follows.
        head = Section("system", f"{secrets.token_hex(12)}\nYou are {character.name}.\n{prose.take(size // 4)}")
        share = size * 3 // 4 // OPENING_MESSAGES
        history = (Section("assistant" if turn % 2 else "user", prose.take(share)) for turn in range(OPENING_MESSAGES))
        return (head, *history)

    experiments = [
        Experiment(REPEAT, opening(), ((),)),
        Experiment(GROWTH, opening(), tuple((Section("user", prose.take(tokens)),) for tokens in GROWTH_TOKENS)),
    ]
    # The Messages format has one system text only, so there Longtale sends a later one as the user's.
    if connection.profile.wire == "openai":
        late = (Section("system", prose.take(20)), Section("user", prose.take(20)))
        experiments.append(Experiment(LATE_SYSTEM, opening(), (late,)))
    return Plan(tuple(experiments))


class _Prose:
    """The card's text, in pieces of any size. It goes round again when it runs out."""

    def __init__(self, character: Character, user_name: str) -> None:
        fields = [character.description, character.personality, character.scenario, *character.greetings[:1]]
        text = expand("\n".join(fields)[:40_000], Scope(char=character.name, user=user_name)).strip()
        self._text = text or character.name
        self._rounds = count(1)
        self._left = ""

    def take(self, tokens: int) -> str:
        while guess_tokens(self._left) < tokens:
            self._left += f" ({next(self._rounds)}) {self._text}"
        length = len(self._left.encode(errors="replace")[: tokens * 4].decode(errors="ignore"))
        piece, self._left = self._left[:length], self._left[length:]
        return piece.strip() or "…"
