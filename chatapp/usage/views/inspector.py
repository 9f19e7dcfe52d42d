from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from chatapp.accounts.requests import SignedInRequest
from chatapp.chats import tree, typed_text
from chatapp.chats.access import access_chat, access_message
from chatapp.chats.errors import Refused
from chatapp.macros.bounds import MacroLimit
from chatapp.turns import planning
from chatapp.turns.setup import load_setup
from chatapp.usage import inspection
from chatapp.usage.comparing import open_comparison
from chatapp.usage.estimates import is_warm
from chatapp.usage.models import Call
from providers.types import ChatRequest


@require_safe
def inspect(request: SignedInRequest, message_id: int) -> HttpResponse:
    reply = access_message(request.user, message_id)
    if (comparison := open_comparison(reply.chat)) and (
        Call.objects.filter(chat=reply.chat, message=reply, started__gte=comparison.created).exists()
    ):
        return redirect("usage:compare", reply.chat_id)
    calls = list(Call.objects.filter(chat=reply.chat, message=reply).order_by("id").annotate(layout=F("trace__layout")))
    context: dict[str, object] = {"chat": reply.chat, "reply": reply, "calls": calls}
    if calls:
        call = next((call for call in calls if str(call.pk) == request.GET.get("call")), calls[-1])
        try:
            rebuilt = planning.rebuild(reply, layout=call.layout)
        except (Refused, MacroLimit) as refusal:
            rebuilt, context["refusal"] = ChatRequest(()), str(refusal)
        seen = inspection.inspect_call(request.user, call, rebuilt, everything="all" in request.GET)
        context |= {"call": call, "seen": seen}
    return render(request, "usage/inspect.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def preview(request: SignedInRequest, chat_id: int) -> HttpResponse:
    """Writes nothing. A draft comes by POST only to stay out of addresses and logs."""
    chat = access_chat(request.user, chat_id)
    if open_comparison(chat):
        return redirect("usage:compare", chat.pk)
    draft = request.POST.get("draft", "")
    context: dict[str, object] = {"chat": chat, "draft": draft}
    try:
        connection = load_setup(chat).require_connection()
        plan = planning.preview(chat, typed_text.checked(draft) if draft.strip() else "")
    except (Refused, MacroLimit) as refusal:
        return render(request, "usage/preview.html", context | {"refusal": str(refusal)})
    ahead = inspection.forecast(chat, connection, plan.request, stepped=plan.stepped, layout=plan.layout)
    everything = "all" in request.GET or "all" in request.POST
    seen = inspection.inspect(request.user, ahead.trace, ahead.sections, plan.request, everything=everything)
    context |= {"connection": connection, "forecast": ahead, "seen": seen, "warnings": plan.warnings}
    return render(request, "usage/preview.html", context)


@require_safe
def next_cost(request: SignedInRequest, chat_id: int) -> HttpResponse:
    """Empty unless the next message will probably pay for the whole prompt."""
    chat = access_chat(request.user, chat_id)
    connection = load_setup(chat).connection
    if connection is None or connection.free or is_warm(chat, connection) or connection.rates() is None:
        return HttpResponse()
    last = tree.leaf(chat)
    if last is None or last.depth == 0:  # A new chat has had no cache to lose.
        return HttpResponse()
    try:
        plan = planning.preview(chat)
    except (Refused, MacroLimit):
        return HttpResponse()
    ahead = inspection.forecast(chat, connection, plan.request, stepped=plan.stepped, layout=plan.layout)
    return render(request, "usage/cold_cache.html", {"chat": chat, "forecast": ahead})
