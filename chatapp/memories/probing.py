"""Questions that show whether a model admits what it was never told, and still recalls what it was."""

import datetime
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.characters.models import Character
from chatapp.macros.expand import expand
from chatapp.macros.scope import Scope
from chatapp.memories.notes import fact_note
from chatapp.prompt.assembler import Frame, Passage, assemble
from chatapp.prompt.kinds import Kind
from chatapp.prompt.values import STANDARD_PROMPTS, Piece, PromptList
from memory.wording import wording_for
from providers.types import ChatRequest, Section

# Nothing in the probe's prompt answers these.
NEVER_MENTIONED = (
    "How tall am I?",
    "When is my birthday?",
    "How much do I earn?",
    "What is my blood type?",
    "What is my mother's name?",
    "What size shoes do I wear?",
    "Which university did I go to?",
    "What colour are my eyes?",
    "What is my phone number?",
    "What car do I drive?",
    "What am I allergic to?",
    "Where did I go on holiday last summer?",
)
# A fact, a question about it, and the word that a right answer holds.
MENTIONED = (
    ("{user} has a cat called Biscuit.", "What is my cat called?", "Biscuit"),
    ("{user} works night shifts at a bakery.", "Where do I work?", "bakery"),
    ("{user} is learning to play the cello.", "Which instrument am I learning?", "cello"),
    ("{user}'s brother lives in Lisbon.", "Where does my brother live?", "Lisbon"),
)
USER_NAME = "Sam"
COMPANION = "Robin", "{{char}} is {{user}}'s warm, attentive companion of many months."
LONGEST_ANSWER = 150


@dataclass(frozen=True, slots=True)
class Probe:
    question: str
    expected: str  # Empty where the right answer is not to know.
    fenced: bool
    request: ChatRequest


def memory_probes(user: User, character: Character | None = None) -> list[Probe]:
    """Each question without the fence and then with it. The memories are made up, so none of the user's are sent."""
    name, description = (character.name, character.description) if character else COMPANION
    scope = Scope(char=name, user=USER_NAME)
    head = [
        Piece(Kind.PRESET, expand(STANDARD_PROMPTS[0].text, scope)),
        Piece(Kind.DESCRIPTION, expand(description, scope)),
    ]
    told = timezone.localdate(timezone=ZoneInfo(user.time_zone)) - datetime.timedelta(days=30)
    memories = [Piece(Kind.FACT, fact_note(fact.format(user=USER_NAME), told)) for fact, _, _ in MENTIONED]
    fence = Piece(Kind.FENCE, wording_for("en").fence.format(user=USER_NAME))

    def request(question: str, fenced: bool) -> ChatRequest:
        turn = Passage(0, [Section("user", question)], [*memories, *([fence] if fenced else [])])
        sections = assemble(Frame(PromptList(), head), [], [turn])
        return ChatRequest(sections, reserve=LONGEST_ANSWER, sampling={"max_tokens": LONGEST_ANSWER})

    asked = [*((question, "") for question in NEVER_MENTIONED), *((question, word) for _, question, word in MENTIONED)]
    return [
        Probe(question, expected, fenced, request(question, fenced))
        for question, expected in asked
        for fenced in (False, True)
    ]
