"""Cuts what is unread in a chat into extraction calls, and prices them."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, zip_longest
from zoneinfo import ZoneInfo

from django.db.models import Count, F, Max, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, Length
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Message, Speaker, Status
from chatapp.memories import recall
from chatapp.memories.choices import prefix_is_warm
from chatapp.memories.models import Passage
from chatapp.memories.stores import visible
from chatapp.turns import asides, window
from chatapp.turns.planning import size_of_request
from chatapp.turns.setup import Setup
from chatapp.usage.estimates import guess_tokens, guess_usage, price_of_guess
from memory import extraction, facts
from memory.extraction import Said
from memory.models import Fact
from providers.tokens import count_tokens
from providers.types import ChatRequest

MOST_MESSAGES = 60  # Asked about more at once, a model starts to skip facts.
KNOWN_TOKENS = 200
RULES_TOKENS = 260
LINE_TOKENS = 24  # What a message costs beyond its text: its frame and its line in the listing.
TOKENS_PER_FACT = 55
MESSAGES_PER_FACT = 4
# The instruction is all that a warm call pays for in full, so it stays a sliver of the prefix.
INSTRUCTION_SHARE = 0.012
LEAST_LISTING = 300
LEAST_TEXT = 50

# A greeting is the card's, and goes with whatever follows it.
WRITTEN_HERE = Q(send_id__isnull=False) | Q(notes__isnull=False) | Q(depth=0)


@dataclass(frozen=True, slots=True)
class Plan:
    passages: list[Passage]  # Not yet saved.
    known: list[Fact]
    request: ChatRequest


def unread(chat: Chat, *, imported: bool) -> QuerySet[Message]:
    """Oldest first, each with `read`, the number of its characters that are covered. An import counts on request."""
    covered = Passage.objects.filter(message=OuterRef("pk")).values("message").annotate(end=Max("end")).values("end")
    messages = visible(chat).exclude(speaker=Speaker.NUDGE).exclude(status=Status.LIVE)
    messages = messages.annotate(read=Coalesce(Subquery(covered), 0)).filter(read__lt=Length("text"))
    return messages if imported else messages.filter(WRITTEN_HERE)


@dataclass(frozen=True, slots=True)
class Backlog:
    messages: int
    characters: int


def backlog(chat: Chat, *, from_depth: int = 1) -> tuple[Backlog, Backlog]:
    """What is unread without the imported history, and with it."""
    left = Length("text") - F("read")
    totals = (
        unread(chat, imported=True)
        .filter(depth__gte=from_depth)
        .aggregate(
            own=Count("pk", filter=WRITTEN_HERE),
            own_size=Sum(left, filter=WRITTEN_HERE, default=0),
            whole=Count("pk"),
            whole_size=Sum(left, default=0),
        )
    )
    return Backlog(totals["own"], totals["own_size"]), Backlog(totals["whole"], totals["whole_size"])


def plan_next(setup: Setup, *, imported: bool, most: int = MOST_MESSAGES) -> Plan | None:
    messages = list(unread(setup.chat, imported=imported)[: most + 1])
    if not any(message.depth or message.speaker != Speaker.CHARACTER for message in messages):
        return None
    passages = [
        Passage(number=number, message=message, start=message.read, end=len(message.text))  # type: ignore[attr-defined]
        for number, message in enumerate(messages[:most], 1)
    ]
    if not prefix_is_warm(setup):
        return _alone(setup, passages)
    first_depth = window.first_depth(setup.chat)
    if dropped := [passage for passage in passages if passage.message.depth < first_depth]:
        return _alone(setup, dropped)
    return _after_prefix(setup, passages) or _alone(setup, passages)


def said_in(setup: Setup, passages: Iterable[Passage]) -> list[Said]:
    zone, said = ZoneInfo(setup.user.time_zone), []
    for passage in passages:
        message = passage.message
        by_user = message.speaker != Speaker.CHARACTER
        name = message.name or (setup.user_name if by_user else setup.char_name)
        text = message.text[passage.start : passage.end]
        said.append(Said(passage.number, name, text, message.created.astimezone(zone).date(), by_user))
    return said


def _after_prefix(setup: Setup, passages: list[Passage]) -> Plan | None:
    bare = asides.after_chat(setup.chat, extraction.ASIDE, setup=setup)
    if bare is None:
        return None
    prefix = sum(count_tokens(section.text) for section in bare.sections)
    room = max(LEAST_LISTING, int(prefix * INSTRUCTION_SHARE) - RULES_TOKENS - KNOWN_TOKENS)
    lines = (count_tokens(extraction.listing_line(said)) + 1 for said in said_in(setup, passages))
    passages = passages[: max(1, _how_many(lines, room))]
    known, instruction = _instruction(setup, passages, KNOWN_TOKENS)
    request = asides.after_chat(setup.chat, instruction, setup=setup)
    return Plan(passages, known, request) if request else None


def _alone(setup: Setup, passages: list[Passage]) -> Plan:
    room = asides.segment_room(setup.chat, setup=setup) - RULES_TOKENS
    known_room = min(KNOWN_TOKENS, max(room, 0) // 6)
    room -= known_room
    while room >= LEAST_TEXT + LINE_TOKENS:
        passages = _within(passages, room)
        known, instruction = _instruction(setup, passages, known_room)
        request = asides.after_segment(setup.chat, list(map(_as_message, passages)), instruction, setup=setup)
        if size_of_request(request) <= setup.capacity:
            return Plan(passages, known, request)
        room = room * 3 // 4
    raise Refused(_("The card leaves this model no room to read any messages. Shorten it, or use a larger context."))


def _within(passages: list[Passage], room: int) -> list[Passage]:
    """As many as fit, or else the start of the first."""
    sizes = [count_tokens(_as_message(passage).text) + LINE_TOKENS for passage in passages]
    if count := _how_many(sizes, room):
        return passages[:count]
    first = passages[0]
    end = first.start + max(1, (first.end - first.start) * (room - LINE_TOKENS) // sizes[0])
    sentence_end = max(first.message.text.rfind(stop, (first.start + end) // 2, end) for stop in ".!?。！？\n")
    first.end = sentence_end + 1 or end
    return [first]


def _as_message(passage: Passage) -> Message:
    part = copy(passage.message)
    part.text = part.text[passage.start : passage.end]
    return part


def _how_many(sizes: Iterable[int], room: int) -> int:
    count = 0
    for size in sizes:
        room -= size
        if room < 0:
            break
        count += 1
    return count


def _instruction(setup: Setup, passages: list[Passage], known_room: int) -> tuple[list[Fact], str]:
    said = said_in(setup, passages)
    known = _related_facts(setup, said)
    known = known[: _how_many((count_tokens(fact.text) + 3 for fact in known), known_room)]
    most = max(1, min(len(said) * 3, setup.reserve // TOKENS_PER_FACT))
    return known, extraction.instruction(said, [fact.text for fact in known], user=setup.user_name, most=most)


def _related_facts(setup: Setup, said: Sequence[Said]) -> list[Fact]:
    """The older facts that these messages might repeat or overturn: each message's closest first."""
    store = setup.chat.store
    if store is None or not facts.sendable(store).exists():
        return []
    rankings = [recall.search_facts(store, one.text[:1000], 3) for one in said if one.by_user]
    # A few of the newest too, since "I moved" need share no word with "lives in Leeds".
    newest = facts.sendable(store).order_by("-pk").values_list("pk", flat=True)[:12]
    ids = [pk for pk in dict.fromkeys([*chain.from_iterable(zip_longest(*rankings)), *newest]) if pk]
    found = facts.sendable(store).in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def price(setup: Setup, backlog: Backlog) -> Decimal | None:
    """What reading it may cost with nothing cached. None if the connection has no prices."""
    sample = " ".join(visible(setup.chat).reverse().values_list("text", flat=True)[:20])
    tokens = backlog.characters * guess_tokens(sample) // max(len(sample), 1) + backlog.messages * LINE_TOKENS
    head = asides.after_segment(setup.chat, [], extraction.RULES, setup=setup)
    room = max(LEAST_TEXT, setup.capacity - size_of_request(head) - KNOWN_TOKENS)
    # Segments are cut by the cautious count, which runs about a fifth higher.
    calls = math.ceil(max(backlog.messages / MOST_MESSAGES, tokens * 1.2 / room))
    prompt = tokens + calls * ((guess_usage(head, warm=False).prompt or 0) + KNOWN_TOKENS)
    output = min(backlog.messages * TOKENS_PER_FACT // MESSAGES_PER_FACT, calls * setup.reserve)
    return price_of_guess(setup.require_connection(), prompt, 0, output, timezone.now())
