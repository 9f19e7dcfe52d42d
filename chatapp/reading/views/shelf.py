"""The home page, and what is done to a chat as a whole."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Left
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters.access import access_character
from chatapp.chats import actions
from chatapp.chats.access import access_chat
from chatapp.chats.errors import Refused
from chatapp.chats.models import Chat, Message
from chatapp.connections.access import usable_connections
from chatapp.reading.forms import ShelfForm

CHATS_PER_PAGE = 25
_PREVIEW_CHARACTERS = 400


@require_safe
def home(request: SignedInRequest) -> HttpResponse:
    archived = "archived" in request.GET
    own = Chat.objects.filter(owner=request.user)
    ordered = own.filter(archived=archived).order_by("-pinned", "-updated")
    page = Paginator(ordered.values_list("pk", flat=True), CHATS_PER_PAGE).get_page(request.GET.get("page"))
    written = Message.objects.filter(chat=OuterRef("pk"), on_path=True, deleted_at=None).exclude(text="")
    last_words = written.order_by("-depth").values(words=Left("text", _PREVIEW_CHARACTERS))[:1]
    chats = (
        ordered.filter(pk__in=list(page))
        .select_related("character")
        .only("title", "pinned", "archived", "updated", "character__name", "character__picture")
        .annotate(last_words=Subquery(last_words))
    )
    context = {
        "page": page,
        "chats": chats,
        "archived": archived,
        "has_archive": archived or own.filter(archived=True).exists(),
        "has_model": usable_connections(request.user).exists(),
    }
    return render(request, "reading/home.html", context)


@require_POST
def start(request: SignedInRequest, character_id: int) -> HttpResponse:
    character = access_character(request.user, character_id)
    try:
        return redirect(actions.start_chat(request.user, character))
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("characters:detail", character.pk)


@require_POST
def shelve(request: SignedInRequest, chat_id: int) -> HttpResponse:
    """Renames, pins or archives, by the fields that are posted."""
    chat = access_chat(request.user, chat_id)
    form = ShelfForm(request.POST)
    if form.is_valid():
        if changes := {name: value for name, value in form.cleaned_data.items() if name in request.POST}:
            Chat.objects.filter(pk=chat.pk).update(**changes)
    else:
        messages.error(request, " ".join(str(error) for errors in form.errors.values() for error in errors))
    back = request.POST.get("back", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else chat)


@require_POST
def delete(request: SignedInRequest, chat_id: int) -> HttpResponse:
    actions.delete_chat(access_chat(request.user, chat_id))
    messages.success(request, _("The chat is deleted."))
    return redirect("reading:home")
