from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from chatapp.accounts.models import User
from chatapp.accounts.requests import SignedInRequest
from chatapp.connections import actions, checking
from chatapp.connections.access import access_connection, default_connection, may_run_builtin, usable_connections
from chatapp.connections.downloads import latest_download
from chatapp.connections.forms import AddressForm, ConnectionForm
from chatapp.connections.models import Connection
from providers.builtin.names import CONVERTED, STARTER
from providers.profiles import BUILTIN, HOSTED, LOCAL, PROFILES
from providers.types import ProviderError


@require_safe
def listing(request: SignedInRequest) -> HttpResponse:
    return render(request, "connections/list.html", {"connections": list(usable_connections(request.user))})


@require_safe
def choose(request: SignedInRequest) -> HttpResponse:
    context = {
        "hosted": HOSTED,
        "local": LOCAL,
        "starter": STARTER if may_run_builtin(request.user) else None,
        "has_connections": usable_connections(request.user).exists(),
    }
    return render(request, "connections/choose.html", context)


@sensitive_post_parameters("key")
def add(request: SignedInRequest, provider: str) -> HttpResponse:
    return _form_page(request, _blank(request.user, provider))


@sensitive_post_parameters("key")
def edit(request: SignedInRequest, connection_id: int) -> HttpResponse:
    return _form_page(request, access_connection(request.user, connection_id, edit=True))


@require_POST
@sensitive_post_parameters("key")
def models(request: SignedInRequest, provider: str = "", connection_id: int = 0) -> HttpResponse:
    """The model field, as a list of what the address and key in the form lead to."""
    user = request.user
    connection = _blank(user, provider) if provider else access_connection(user, connection_id, edit=True)
    if connection.is_builtin:
        raise Http404
    form, found, problem = AddressForm(connection, request.POST), [], ""
    if "by_name" in request.POST:
        pass
    elif form.is_valid():
        try:
            found = [model.id for model in checking.models_of(form.apply())]
            problem = "" if found else _("The server lists no model. Load one there, or type its name.")
        except ProviderError as error:
            problem = str(error)
    else:
        problem = " ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items())
    chosen = request.POST.get("model", "")
    if not chosen and connection.profile.suggested_model in found:
        chosen = connection.profile.suggested_model
    if not chosen and len(found) == 1:
        chosen = found[0]
    context = {"models": found, "chosen": chosen, "problem": problem, "models_url": request.path}
    return render(request, "connections/model_field.html", context)


@require_POST
def make_default(request: SignedInRequest, connection_id: int) -> HttpResponse:
    actions.make_default(request.user, access_connection(request.user, connection_id))
    return redirect("connections:list")


@require_POST
def delete(request: SignedInRequest, connection_id: int) -> HttpResponse:
    actions.delete_connection(access_connection(request.user, connection_id, edit=True))
    return redirect("connections:list")


def _blank(user: User, provider: str) -> Connection:
    if provider not in PROFILES or (provider == BUILTIN.name and not may_run_builtin(user)):
        raise Http404
    return Connection(owner=user, provider=provider, base_url=PROFILES[provider].base_url)


def _form_page(request: SignedInRequest, connection: Connection) -> HttpResponse:
    if connection.is_builtin and not may_run_builtin(request.user) and request.method == "POST":
        raise Http404
    form = ConnectionForm(connection, request.POST if request.method == "POST" else None)
    if form.is_valid():
        checking.learn_about_model(form.apply())
        actions.save_connection(connection)
        if "test" in request.POST and not connection.awaits_download:
            _test(request, connection)
        elif not connection.awaits_download:
            messages.success(request, _("Saved."))
        return redirect(connection)
    context = {
        "form": form,
        "connection": connection,
        "profile": connection.profile,
        "rates": connection.rates(),
        "is_default": connection == default_connection(request.user),
        "is_starter": connection.is_builtin and connection.model in CONVERTED,
        "download": latest_download(connection) if connection.pk and connection.awaits_download else None,
        "key_was_dropped": bool(request.POST.get("key")),
    }
    return render(request, "connections/form.html", context, status=400 if form.errors else 200)


def _test(request: SignedInRequest, connection: Connection) -> None:
    try:
        answer = checking.try_out(connection)
    except ProviderError as error:
        messages.error(request, _("Saved, but the test failed. %(reason)s") % {"reason": error})
        return
    said = Truncator(answer.text.strip()).chars(160)
    messages.success(request, _("It works. The model said: “%(said)s”") % {"said": said} if said else _("It works."))
    if (answer.thinking or answer.call.thinking) and not connection.profile.always_thinks:
        messages.warning(request, _("The model thought although it was told not to. Thinking counts as output."))
