"""The questions that memory puts in a chat, and the work that a person asks of it there."""

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts.requests import SignedInRequest
from chatapp.chats.access import access_chat
from chatapp.chats.errors import Refused
from chatapp.memories import actions, summaries, tasks
from chatapp.memories.forms import SummaryForm
from chatapp.memories.models import Reading
from chatapp.memories.notices import Notices
from chatapp.turns.setup import load_setup


def notices(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    return render(request, "memories/notices.html", {"chat": chat, "notices": Notices(load_setup(chat))})


@require_POST
def answer(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    match do := request.POST.get("do"):
        case "continue" | "fresh":
            actions.answer_history(chat, continuing=do == "continue", real_dates="real_dates" in request.POST)
        case "agree" | "decline":
            actions.answer_extraction(chat, agreed=do == "agree")
        case "take_summary" | "leave_summary":
            Reading.note(chat.pk, takes_summary=do == "take_summary")
        case "extract" | "extract_imported":
            tasks.start_extraction(chat, asked=True, imported=do == "extract_imported")
        case "stop":
            actions.stop_extraction(chat)
        case "summarize":
            tasks.start_summary(chat, asked=True, ending=True)
        case "retry":
            actions.forget_failures(chat, retry=True)
            tasks.start_extraction(chat, asked=True)
        case "dismiss":
            actions.forget_failures(chat, retry=False)
        case _:
            return HttpResponseBadRequest()
    return notices(request, chat_id) if request.htmx else redirect("memories:chat", chat.pk)


@require_POST
def save_summary(request: SignedInRequest, chat_id: int) -> HttpResponse:
    chat = access_chat(request.user, chat_id)
    form = SummaryForm(request.POST, prefix="summary")
    try:
        if "delete" in request.POST:
            summaries.delete(chat)
        elif form.is_valid():
            summaries.write(chat, form.cleaned_data["text"])
        else:
            raise Refused(form.errors["text"][0])
        messages.success(request, _("Saved."))
    except Refused as error:
        messages.error(request, str(error))
    return redirect("memories:chat", chat.pk)
