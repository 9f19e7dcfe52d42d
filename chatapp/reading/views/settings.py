from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters.access import choices_for
from chatapp.chats.access import access_chat
from chatapp.preferences.declared import CHAT
from chatapp.preferences.forms import OverridesForm
from chatapp.preferences.resolve import settings_for
from chatapp.reading.forms import ChatForm
from chatapp.turns.setup import load_setup


@require_http_methods(["GET", "HEAD", "POST"])
def chat_settings(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    data = request.POST if request.method == "POST" else None
    inherited = settings_for(request.user, choices_for(request.user, chat.character).overrides)
    form, overrides = ChatForm(data, instance=chat), OverridesForm(CHAT, chat, inherited, data)
    if form.is_valid() and overrides.is_valid():
        with transaction.atomic():
            form.save_changes()
            overrides.save()
        return redirect(chat)
    setup = load_setup(chat)
    always_thinks = setup.connection and setup.connection.profile.always_thinks and not setup.settings.thinking
    context = {"chat": chat, "form": form, "overrides": overrides, "always_thinks": always_thinks}
    return render(request, "reading/settings.html", context)
