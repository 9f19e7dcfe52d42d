"""Has the model suggest the user's next line. Nothing is stored but the usage."""

from dataclasses import replace

from channels.db import database_sync_to_async
from django.utils import timezone

from chatapp.chats import tree
from chatapp.chats.access import access_chat
from chatapp.chats.models import Chat
from chatapp.macros.expand import expand
from chatapp.turns import asides
from chatapp.turns.scopes import scope_for
from chatapp.turns.setup import Setup, load_setup
from chatapp.usage.asking import ask
from chatapp.usage.models import Purpose
from providers.types import ChatRequest

MESSAGES_WHEN_FULL = 6


async def draft_line(chat: Chat) -> str:
    """Raises ProviderError or Refused."""
    setup, request = await database_sync_to_async(_request)(chat)
    answer = await ask(setup.user, setup.require_connection(), request, purpose=Purpose.DRAFT, chat=setup.chat)
    return answer.text.strip().removeprefix(f"{setup.user_name}:").strip()


def _request(chat: Chat) -> tuple[Setup, ChatRequest]:
    setup = load_setup(access_chat(chat.owner, chat.pk))
    instruction = expand(setup.prompts.draft_line, scope_for(setup, now=timezone.now(), seed="draft", variables={}))
    request = asides.after_chat(chat, instruction, setup=setup)
    if request is None:
        recent = list(tree.path(chat).reverse()[:MESSAGES_WHEN_FULL])[::-1]
        request = asides.after_segment(chat, recent, instruction, setup=setup)
    return setup, replace(request, sampling=setup.sampling)
