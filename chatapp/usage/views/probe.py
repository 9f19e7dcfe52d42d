from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters.access import access_character
from chatapp.connections.access import access_connection, usable_connections
from chatapp.usage.probe import running
from chatapp.usage.probe.plan import characters_to_try, cost_of, plan_probe, tokens_in

CHARACTERS_OFFERED = 50


@require_http_methods(["GET", "HEAD", "POST"])
def probe(request: SignedInRequest, connection_id: int) -> HttpResponse:
    user = request.user
    connection = access_connection(user, connection_id)
    choices = list(characters_to_try(user).values_list("pk", "name")[:CHARACTERS_OFFERED])
    context: dict[str, object] = {"connection": connection, "choices": choices}
    if request.method == "POST":
        chosen = next((pk for pk, _name in choices if str(pk) == request.POST.get("character")), None)
        if chosen is not None:
            running.ask_for_probe(user, connection, chosen)
            return redirect("usage:probe", connection.pk)
        context["refusal"] = _("Choose one of the characters in the list.")

    if choices:
        # The requests are of one size whichever character fills them.
        requests = plan_probe(connection, access_character(user, choices[0][0]), user.username).requests
        context |= {"requests": len(requests), "cost": cost_of(connection, requests), "tokens": tokens_in(requests)}
    found = running.latest_findings(user)
    context |= {
        "job": running.latest_job(user, connection),
        "findings": found.pop(connection.pk, None),
        "others": [(other, found[other.pk]) for other in usable_connections(user) if other.pk in found],
    }
    return render(request, "usage/probe.html", context)
