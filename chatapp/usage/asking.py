"""A logged call whose answer is wanted whole: extraction, summaries, drafts, probes."""

from dataclasses import dataclass
from functools import partial

from asgiref.sync import async_to_sync, sync_to_async

from chatapp.accounts.models import User
from chatapp.chats.models import Chat
from chatapp.connections import calling
from chatapp.connections.models import Connection
from chatapp.site.patience import until_saved
from chatapp.usage.calls import STOPPED, close_call, open_call
from chatapp.usage.models import Call
from providers.types import ChatRequest, Finished, ProviderError, TextDelta, ThinkingDelta, UsageReport


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    call: Call
    cut_off: bool = False  # It reached the output limit.
    thinking: str = ""


async def ask(
    user: User, connection: Connection, request: ChatRequest, *, purpose: str, chat: Chat | None = None
) -> Answer:
    """Raises ProviderError. The row is closed however the call ends."""
    call = await sync_to_async(open_call)(user, connection, request, purpose=purpose, chat=chat)
    text, thinking, usage, cut_off = "", "", None, False
    problem: str | None = STOPPED
    try:
        async for event in calling.stream(connection, request):
            match event:
                case TextDelta():
                    text += event.text
                case ThinkingDelta():
                    thinking += event.text
                case UsageReport():
                    usage = event.usage
                case Finished():
                    cut_off = event.reason == "length"
        problem = None
    except ProviderError as error:
        problem = error.problem
        raise
    finally:
        await until_saved(partial(close_call, call, usage, problem=problem, text=text, thinking=thinking))
    return Answer(text, call, cut_off, thinking)


def ask_sync(
    user: User, connection: Connection, request: ChatRequest, *, purpose: str, chat: Chat | None = None
) -> Answer:
    return async_to_sync(ask)(user, connection, request, purpose=purpose, chat=chat)
