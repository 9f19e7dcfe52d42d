"""Search, the address of a message, and a chat's other branches."""

from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from chatapp.accounts.requests import SignedInRequest
from chatapp.chats import actions
from chatapp.chats.access import access_chat, access_message
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat
from chatapp.reading import search
from chatapp.reading.branches import other_ends
from chatapp.reading.forms import number_in

LONGEST_QUERY = 200
MOST_NAMED_CHATS = 5
MOST_BRANCHES = 100


@require_safe
def search_page(request: SignedInRequest) -> HttpResponse:
    query = request.GET.get("q", "").replace("\0", "").strip()[:LONGEST_QUERY]
    chat_id, before = number_in(request.GET, "chat"), number_in(request.GET, "before")
    chat = access_chat(request.user, chat_id) if chat_id else None
    hits = search.search(request.user, query, chat=chat, before=before)
    named = Chat.objects.filter(Q(title__icontains=query) | Q(character__name__icontains=query), owner=request.user)
    context = {
        "query": query,
        "chat": chat,
        "hits": hits,
        "before": hits[-1].message.pk if len(hits) == search.PAGE_SIZE else None,
        "named": named.select_related("character").order_by("-updated")[:MOST_NAMED_CHATS]
        if query and not (chat or before)
        else [],
    }
    return render(request, "reading/search.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def jump(request: SignedInRequest, message_id: int) -> HttpResponse:
    """A message on another branch is shown alone, since switching to it changes the story."""
    message = access_message(request.user, message_id)
    if message.deleted_at:
        raise Http404
    if request.method == "POST":
        try:
            actions.select(message)
        except Refused as refusal:
            messages.error(request, str(refusal))
    if message.on_path:
        return redirect(f"{message.chat.get_absolute_url()}?at={message.pk}")
    return render(request, "reading/elsewhere.html", {"message": message, "chat": message.chat})


@require_safe
def branches(request: SignedInRequest, chat_id: int) -> HttpResponse:
    ends = other_ends(access_chat(request.user, chat_id))[:MOST_BRANCHES]
    return render(request, "reading/branches_panel.html", {"ends": ends})
