"""The chat page, and its panel of resident lore."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from chatapp.accounts.requests import SignedInRequest
from chatapp.chats import actions, tree
from chatapp.chats.access import access_chat
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat
from chatapp.reading.forms import number_in
from chatapp.reading.transcript import Transcript
from chatapp.site import limits
from chatapp.site.headers import allow_remote_images
from chatapp.turns.asides import resident_entries
from providers.tokens import count_tokens


@require_safe
def chat_page(request: SignedInRequest, chat_id: int) -> HttpResponse:
    """Opens at the end, or around the message in `at`."""
    chat = access_chat(request.user, chat_id)
    transcript = Transcript()
    wanted = number_in(request.GET, "at")
    if sought := wanted and tree.path(chat).filter(pk=wanted).only("depth").first():
        transcript.show_around(chat, sought.depth)
    else:
        transcript.show_end(chat)
    update = transcript.update(chat)
    context = {
        "chat": chat,
        "setup": update.setup,
        "state": update.state,
        "passages": [(pk, update.html[pk]) for pk in update.state["order"]],
        "longest": limits.MESSAGE_CHARACTERS,
    }
    response = render(request, "reading/chat.html", context)
    return allow_remote_images(response) if update.display.remote_images else response


@require_safe
def resident_lore(request: SignedInRequest, chat_id: int) -> HttpResponse:
    return _lore_panel(request, access_chat(request.user, chat_id))


@require_POST
def release(request: SignedInRequest, chat_id: int, entry_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    try:
        actions.release_entry(chat, entry_id)
    except Refused as refusal:
        return _lore_panel(request, chat, str(refusal))
    return _lore_panel(request, chat)


def _lore_panel(request: SignedInRequest, chat: Chat, refusal: str = "") -> HttpResponse:
    entries = [(entry, count_tokens(entry.content)) for entry in resident_entries(chat)]
    return render(request, "reading/lore_panel.html", {"chat": chat, "entries": entries, "refusal": refusal})
