"""Builds the request for one turn. Nothing here writes, so a preview and a real send take the same path."""

import json
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.chats import tree
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Checkpoint, Message, Speaker
from chatapp.macros.scope import Scope
from chatapp.memories import notes as memory_notes
from chatapp.memories.tools import TOOLS
from chatapp.prompt.assembler import Frame, assemble, size_of
from chatapp.prompt.kinds import Kind
from chatapp.prompt.notes import Note, NoteKind
from chatapp.prompt.values import Piece
from chatapp.turns import framing, window
from chatapp.turns.history import Line, read_history
from chatapp.turns.ledger import Ledger
from chatapp.turns.residency import TurnLore
from chatapp.turns.scopes import scope_for
from chatapp.turns.setup import Setup, load_setup
from chatapp.turns.state import TurnState, state_before
from lorebook.values import Scan, Why
from providers.tokens import count_tokens
from providers.types import ChatRequest, Section

# Lore that fires again after a step can overfill a tight window once more.
MOST_STEPS = 3


@dataclass(frozen=True, slots=True)
class Asking:
    """What is wanted of a turn."""

    last: Message | None  # What the reply hangs from.
    now: datetime
    seed: str
    generation: str = "normal"
    unsent: Line | None = None  # A message that is only being tried out.
    answering: Line | None = None  # The reply so far, when it is continued or has used tools.
    steer: str = ""
    layout: str | None = None
    overflowed: bool = False  # The provider found the last attempt too long.
    may_step: bool = True


@dataclass(slots=True)
class Plan:
    request: ChatRequest
    tokens: int
    scan: Scan
    ledger: Ledger
    checkpoint: Checkpoint  # Unsaved if it is new.
    layout: str
    scope: Scope
    state: TurnState
    # The message that this turn's notes are frozen into, if that is still to be done.
    fresh_turn: Line | None
    notes: list[Note]
    stepped: bool = False
    warnings: list[str] = field(default_factory=list)


def preview(chat: Chat, draft: str = "") -> Plan:
    """The request that sending this text would make."""
    setup, last, now = load_setup(chat), tree.end(chat), timezone.now()
    speaker = Speaker.USER if draft.strip() else Speaker.NUDGE
    message = Message(pk=0, depth=last.depth + 1 if last else 0, speaker=speaker, name=setup.user_name, text=draft)
    return plan_turn(setup, Asking(last, now, seed="preview", unsent=Line.of(message)))


def rebuild(reply: Message, *, layout: str | None = None) -> ChatRequest:
    """The last request behind a reply, from today's texts."""
    pauses = [*(start for _end, start in reply.seams), *(each["at"] for each in reply.tool_rounds)]
    so_far = Line.of(reply)._replace(text=reply.text[: max(pauses, default=0)])
    return plan_turn(load_setup(reply.chat), replace(asking_for(reply, so_far), layout=layout, may_step=False)).request


def asking_for(reply: Message, so_far: Line) -> Asking:
    generation = "continue" if so_far.seams else "swipe" if tree.is_swipe(reply) else "normal"
    answering = so_far if so_far.seams or so_far.tool_rounds else None
    return Asking(reply.parent, reply.created, str(reply.pk), generation, answering=answering)


def plan_turn(setup: Setup, asking: Asking) -> Plan:
    planner = _Planner(setup, asking)
    plan = planner.build(window.current(setup, planner.history))
    must_step = asking.overflowed or planner.history.unplaced
    warnings: list[str] = []
    for _attempt in range(MOST_STEPS if asking.may_step else 0):
        if (plan.tokens <= setup.capacity and not must_step) or not plan.ledger.passages:
            break
        capacity = min(setup.capacity, plan.tokens - 1) if must_step and asking.overflowed else setup.capacity
        checkpoint, cramped = window.step(
            plan.ledger, plan.checkpoint, planner.examples, capacity - plan.tokens, planner.state
        )
        if window.same(checkpoint, plan.checkpoint):
            break
        plan, must_step = planner.build(checkpoint), False
        plan.stepped = True
        warnings = [_too_big(setup, plan)] if cramped else []
    if asking.may_step and plan.tokens > setup.capacity:
        if plan.tokens * setup.chat.token_scale > setup.context:
            raise Refused(_too_big(setup, plan))
        warnings = [_too_big(setup, plan)]
    plan.warnings = [*warnings, *planner.lore.warnings(plan.scan, plan.ledger)]
    return plan


def request_of(setup: Setup, sections: tuple[Section, ...]) -> ChatRequest:
    return ChatRequest(
        sections,
        reserve=setup.reserve,
        sampling=setup.sampling,
        stop=setup.stop,
        thinking=setup.settings.thinking,
        tools=tuple(TOOLS) if setup.settings.agentic else (),
        session=setup.session,
    )


def size_of_request(request: ChatRequest) -> int:
    calls = [call.arguments for section in request.sections for call in section.tool_calls]
    tools = [json.dumps(asdict(tool)) for tool in request.tools]
    return size_of(request.sections) + sum(map(count_tokens, calls + tools))


class _Planner:
    """The parts of a turn that do not depend on where the window starts."""

    def __init__(self, setup: Setup, asking: Asking) -> None:
        self.setup, self.asking = setup, asking
        self.layout = asking.layout or setup.settings.layout
        self.history = read_history(asking.last, context=setup.context)
        lines = self.history.lines
        if asking.unsent:
            lines.append(asking.unsent)
        self.turn = lines[-1] if lines and not lines[-1].is_reply else None
        own = self._state_of_turn()
        if self.turn and own.edited and asking.answering is None:
            self.turn = lines[-1] = self.turn._replace(notes=None)
        self.is_fresh = self.turn is not None and self.turn.notes is None and asking.answering is None

        before = self._state_before(own.typed)
        self.scope = scope_for(setup, now=asking.now, seed=asking.seed, variables=before.variables, lines=lines)
        self.lore = TurnLore(setup, self.scope, self.history.line, as_authored=self.layout == "authored")
        scanned = [*lines, asking.answering] if asking.answering and asking.answering.seams else lines
        text = self.turn.text if self.turn else ""
        self.scan = self.lore.scan(scanned, before, generation=asking.generation, seed=asking.seed, text=text)
        self.frame = self._frame()
        self.examples = size_of([piece for piece in self.frame.head if piece.kind is Kind.EXAMPLES])
        fired = [item.entry.id for item in self.scan.active if item.reason.why is not Why.MEANING]
        self.state = replace(before, variables=self.scope.variables, timers=self.scan.timers, fired=fired)

    def build(self, checkpoint: Checkpoint) -> Plan:
        ledger = Ledger(self.setup, self.lore, self.scope, self.frame.wording, self.history)
        ledger.read(checkpoint, answering=self.asking.answering)
        arriving = self.lore.arrivals(self.scan, ledger)
        frame = self.frame if checkpoint.keeps_examples else self.frame.without_examples()
        notes = []
        if self.is_fresh:
            notes = [*arriving, *self._memories(ledger, checkpoint)]
            ledger.add(notes)
        elif not frame.as_authored:
            # Frozen notes are shared with other swipes, so what they lack rides in the tail.
            released = self.turn.released if self.turn else []
            late = [note.id for note in arriving if note.id not in released]
            frame = replace(
                frame,
                tail=[*(Piece(Kind.LORE, self.lore.frozen_text(pk, self.turn), str(pk)) for pk in late), *frame.tail],
            )
        request = request_of(self.setup, assemble(frame, ledger.opener, ledger.passages))
        return Plan(
            request,
            size_of_request(request),
            self.scan,
            ledger,
            checkpoint,
            self.layout,
            self.scope,
            self.state,
            self.turn if self.is_fresh else None,
            notes,
        )

    def _frame(self) -> Frame:
        setup, scope, lore, generation = self.setup, self.scope, self.lore, self.asking.generation
        scope.outlets = self.scan.outlets()
        if lore.as_authored:
            frame = framing.authored_frame(setup, lore.placed(self.scan), scope, generation)
        else:
            passing, frozen = lore.passing(self.scan), lore.frozen_with_macros(self.scan)
            frame = framing.ledger_frame(setup, lore.head(), scope, generation, passing=passing, frozen=frozen)
        steer = framing.expanded([Piece(Kind.STEER, self.asking.steer)], scope)
        return replace(frame, tail=[*frame.tail, *steer])

    def _state_of_turn(self) -> TurnState:
        """What is stored with the message that is being answered."""
        last = self.asking.last
        if last is None or self.turn is None or self.asking.unsent:
            return TurnState()
        # Deleted or hidden messages may lie between it and the reply.
        message = last if last.pk == self.turn.pk else Message.objects.only("state").get(pk=self.turn.pk)
        return TurnState(**message.state or {})

    def _state_before(self, typed: dict[str, Any]) -> TurnState:
        """The last turn's state, with the messages and the variables that have come since."""
        last, line = self.asking.last, self.history.line
        if last is None:
            return TurnState(messages=len(self.history.lines))
        depth = self.turn.depth if self.turn else last.depth + 1
        before = state_before(line, depth)
        lines = self.history.lines
        if lines and lines[0].depth <= before.counted_to + 1:
            since = [each for each in lines if each.depth > before.counted_to and each.speaker != Speaker.NUDGE]
            counts = {"messages": len(since), "replies": sum(each.is_reply for each in since)}
        else:
            visible = Message.objects.filter(line.where(), depth__gt=before.counted_to, hidden=False, deleted_at=None)
            counts = visible.exclude(text="").aggregate(
                messages=Count("pk"), replies=Count("pk", filter=Q(speaker=Speaker.CHARACTER))
            )
        return TurnState(
            variables=before.variables | typed,
            typed=typed,
            timers=before.timers,
            messages=before.messages + counts["messages"],
            replies=before.replies + counts["replies"],
            counted_to=depth,
            greeting=before.greeting,
        )

    def _memories(self, ledger: Ledger, checkpoint: Checkpoint) -> list[Note]:
        assert self.turn is not None
        return memory_notes.for_turn(
            self.setup,
            self.turn.text,
            noted=ledger.noted,
            tokens_since_fence=ledger.tokens_since((NoteKind.FENCE, 0)),
            window=[line for line in ledger.lines if line.text or line is self.turn],
            first_depth=checkpoint.first_depth,
            now=self.asking.now,
        )


def _too_big(setup: Setup, plan: Plan) -> str:
    head = size_of([section for section in plan.request.sections if section.role == "system"])
    return _(
        "This is too big for the model: of its %(context)d tokens of context, the card, preset and constant lore take "
        "about %(head)d, which leaves too little for the story. Choose a larger context, or shorten the card or your "
        "message."
    ) % {"context": setup.context, "head": head * setup.chat.token_scale}
