"""The database's side of a reply: what is written before a call, between tool rounds and at the end."""

import logging
from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import QuerySet

from chatapp.chats.models import Chat, Message, Status
from chatapp.connections.models import Connection
from chatapp.macros.bounds import MacroLimit
from chatapp.memories.after_reply import after_reply
from chatapp.memories.tools import run_tool
from chatapp.prompt.notes import NoteKind
from chatapp.replies.live import LiveReply
from chatapp.site.queries import CompiledOnce
from chatapp.turns.history import Line
from chatapp.turns.planning import Plan, asking_for, plan_turn
from chatapp.turns.scopes import keep_global_variables, scratch
from chatapp.turns.setup import Setup, load_setup
from chatapp.turns.tool_rounds import MOST_ROUNDS, MOST_SEARCHES_PER_ROUND, Search, ToolRound
from chatapp.usage.calls import close_call, observe, open_call
from chatapp.usage.models import Call, Purpose
from providers.types import Finished, ProviderError, Usage

SCALE_MARGIN = 1.02
LARGEST_SCALE = 4
# In a shorter prompt, what a provider adds to every request would pass for its way of counting.
TELLING_TOKENS = 500

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Attempt:
    """One call to the model."""

    reply: Message
    setup: Setup
    connection: Connection
    plan: Plan
    call: Call
    usage: Usage | None = None


def begin(live: LiveReply, *, steer: str, layout: str | None, overflowed: bool) -> Attempt:
    """Plans the request, freezes its notes and its window, and opens its usage row."""
    if (reply := _reply_and_chat.first(live.pk)) is None:
        raise Message.DoesNotExist
    setup = load_setup(reply.chat)
    connection = setup.require_connection()
    so_far = Line.of(reply)._replace(text=live.text, thinking=live.thinking)
    plan = plan_turn(setup, replace(asking_for(reply, so_far), steer=steer, layout=layout, overflowed=overflowed))
    with transaction.atomic():
        call = open_call(setup.user, connection, plan.request, purpose=Purpose.REPLY, chat=setup.chat, message=reply)
        if plan.fresh_turn:
            notes = [note.to_json() for note in plan.notes]
            Message.objects.filter(pk=plan.fresh_turn.pk).update(notes=notes, state=plan.state.to_json())
            keep_global_variables(setup.user, plan.scope)
        if plan.checkpoint.pk is None and (parent := reply.parent):
            plan.checkpoint.at_id = _holder_of_step(plan, parent)
            plan.checkpoint.save()
    return Attempt(reply, setup, connection, plan, call)


def close(attempt: Attempt, *, text: str, thinking: str, problem: str | None, error: ProviderError | None) -> None:
    """Records a call, and learns from it how the provider counts."""
    plan, chat = attempt.plan, attempt.setup.chat
    close_call(attempt.call, attempt.usage, problem=problem, text=text, thinking=thinking)
    if error and error.context:
        attempt.connection.note_context(error.context)
    counted = (attempt.usage and attempt.usage.prompt) or (error and error.prompt_tokens)
    if counted and (error or plan.tokens >= TELLING_TOKENS or counted > attempt.setup.context // 4):
        scale = round(min(max(1.0, SCALE_MARGIN * counted / plan.tokens), LARGEST_SCALE), 2)
        if scale != chat.token_scale:
            Chat.objects.filter(pk=chat.pk).update(token_scale=scale)
    if attempt.setup.settings.inspector:
        observe(attempt.call, plan.request, stepped=plan.stepped, layout=plan.layout)


def add_tool_round(live: LiveReply, attempt: Attempt, finished: Finished) -> None:
    noted, searches = set(attempt.plan.ledger.noted), []
    noted |= {(NoteKind.LORE, pk) for pk in attempt.plan.ledger.lore.in_head}
    for number, call in enumerate(finished.tool_calls):
        notes = run_tool(attempt.setup, call, noted=noted) if number < MOST_SEARCHES_PER_ROUND else []
        noted |= {note.key for note in notes}
        searches.append(Search(call, tuple(notes)))
    rounds = attempt.reply.tool_rounds
    last = len(rounds) + 1 >= MOST_ROUNDS
    rounds.append(ToolRound(*live.lengths, tuple(searches), finished.opaque_thinking, last).to_json())
    held = Message.objects.filter(pk=live.pk, lease=live.lease)
    held.update(tool_rounds=rounds, text=live.text, thinking=live.thinking)


def finish(live: LiveReply, attempt: Attempt | None, status: Status, error: str) -> None:
    held = Message.objects.filter(pk=live.pk, lease=live.lease)
    if (reply := held.first()) is None:
        return
    reply.text, reply.thinking = live.text, live.thinking
    if reply.seams and reply.seams[-1][1] == len(reply.text):
        # The continuation brought nothing.
        reply.text = reply.text[: reply.seams.pop()[0]]
    elif attempt and attempt.setup.scripts:
        _run_output_scripts(reply, attempt)
    reply.status, reply.error, reply.warnings = status, error, attempt.plan.warnings if attempt else []
    fields = {name: getattr(reply, name) for name in ("text", "thinking", "seams", "status", "error", "warnings")}
    if held.update(**fields, lease=None, lease_until=None) and attempt and reply.text:
        try:
            after_reply(attempt.setup, reply, window_fill=attempt.plan.tokens / attempt.setup.capacity)
        except Exception:
            # Memory never blocks chatting, and the night's run picks up what was missed.
            logger.exception("Memory could not follow reply %d.", live.pk)


def _holder_of_step(plan: Plan, answered: Message) -> int:
    """The message above the user's, so that an edit of theirs finds the same window, unless that would do harm."""
    if not plan.fresh_turn or answered.parent_id is None:
        return answered.pk
    earlier = plan.ledger.history.checkpoint
    would_be_hidden = earlier is not None and earlier.at_id == answered.pk
    pushes_all_out = plan.checkpoint.first_depth >= answered.depth
    other_branches = Message.objects.filter(parent=answered.parent_id).exclude(pk=answered.pk)
    return answered.pk if would_be_hidden or pushes_all_out or other_branches.exists() else answered.parent_id


def _run_output_scripts(reply: Message, attempt: Attempt) -> None:
    """Only on what this call wrote: the offsets of earlier pauses must stay true."""
    start = max([*(start for _end, start in reply.seams), *(each["at"] for each in reply.tool_rounds)], default=0)
    scripts, scope = attempt.setup.scripts, scratch(attempt.plan.scope)
    try:
        reply.text = reply.text[:start] + scripts.apply(reply.text[start:], place="output", stage="store", scope=scope)
        if not reply.tool_rounds:
            reply.thinking = scripts.apply(reply.thinking, place="thinking", stage="store", scope=scope)
    except MacroLimit as limit:
        attempt.plan.warnings.append(str(limit))


@CompiledOnce
def _reply_and_chat(pk: int) -> QuerySet[Message]:
    return Message.objects.select_related("parent", "chat__character", "chat__persona", "chat__owner").filter(pk=pk)
