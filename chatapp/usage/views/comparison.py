from channels.db import database_sync_to_async
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.accounts.requests import SignedInRequest
from chatapp.chats import tree
from chatapp.chats.access import access_chat
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat
from chatapp.macros.bounds import MacroLimit
from chatapp.turns import planning
from chatapp.turns.setup import load_setup
from chatapp.usage import comparing
from chatapp.usage.estimates import estimate
from chatapp.usage.models import Comparison


@require_safe
def compare(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    comparison = comparing.open_comparison(chat)
    progress = comparing.progress_of(comparison) if comparison else None
    if request.htmx:  # The waiting page polls.
        waiting = progress and not (progress.shown or progress.error)
        return HttpResponse(status=204) if waiting else HttpResponse(headers={"HX-Refresh": "true"})
    if comparison is None:
        return _offer(request, chat)
    return render(request, "usage/compare_pick.html", {"chat": chat, "comparison": comparison, "progress": progress})


def _offer(request: SignedInRequest, chat: Chat, text: str = "", refusal: str = "") -> HttpResponse:
    standings, ties = comparing.tally(request.user)
    context: dict[str, object] = {
        "chat": chat,
        "last": tree.leaf(chat),
        "standings": standings,
        "ties": ties,
        "text": text,
    }
    try:
        connection = load_setup(chat).require_connection()
        each = estimate(connection, planning.preview(chat).request, warm=False)
        context |= {"connection": connection, "cost": each and 2 * each}
    except (Refused, MacroLimit) as error:
        refusal = refusal or str(error)
    return render(request, "usage/compare.html", context | {"refusal": refusal})


@require_POST
async def start(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = await database_sync_to_async(access_chat)(request.user, chat_id)
    text, follows = request.POST.get("text", ""), request.POST.get("follows", "")
    try:
        await comparing.start(chat, text, int(follows) if follows.isdecimal() and len(follows) < 18 else None)
    except (Refused, MacroLimit) as refusal:
        return await database_sync_to_async(_offer)(request, chat, text, str(refusal))
    return redirect("usage:compare", chat.pk)


@require_POST
def pick(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    comparison, choice = comparing.open_comparison(chat), request.POST.get("choice", "")
    # A page left open in another tab shows an earlier pair.
    if comparison and str(comparison.pk) == request.POST.get("comparison"):
        try:
            if choice == "none":
                comparing.give_up(comparison)
            else:
                comparing.pick(comparison, choice)
                messages.success(request, _reveal(comparison, choice))
        except Refused as refusal:
            messages.error(request, str(refusal))
    return redirect("usage:compare", chat.pk)


def _reveal(comparison: Comparison, choice: str) -> str:
    if comparison.shown_first == comparing.LEDGER:
        order = _("Reply A was written under the ledger, and reply B as authored.")
    else:
        order = _("Reply A was written as authored, and reply B under the ledger.")
    picked = {"0": _("You picked A."), "1": _("You picked B.")}.get(choice, _("You called it a tie."))
    return f"{picked} {order}"
