import json
from collections.abc import Iterator
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters import uploads
from chatapp.characters.access import access_character
from chatapp.characters.books import posted_id
from chatapp.macros.bounds import MacroLimit
from chatapp.macros.scope import Scope
from chatapp.personas.access import default_persona
from chatapp.presets import actions
from chatapp.presets.access import access_preset, access_script
from chatapp.presets.forms import ScriptForm
from chatapp.presets.models import Place, Script
from chatapp.presets.rewriting import GaveUp, rewrite
from chatapp.presets.script_files import read_scripts, write_script
from chatapp.site.downloads import attachment
from chatapp.site.limits import MESSAGE_CHARACTERS
from lorebook.patterns import BadPattern


def edit(request: SignedInRequest, script_id: int | None = None) -> HttpResponse:
    if script_id is None:
        script = Script(owner=request.user, places=[Place.OUTPUT.value], **_holder(request))
    else:
        script = access_script(request.user, script_id)
    form = ScriptForm(request.POST if request.method == "POST" else None, instance=script)
    if form.is_valid():
        actions.save_script(script)
        return redirect(_list_url(script))
    context = {"script": script, "form": form, "back": _list_url(script)}
    return render(request, "presets/script.html", context, status=400 if form.is_bound else 200)


@require_POST
def try_out(request: SignedInRequest) -> HttpResponse:
    """Runs the script in the form, unsaved, over the sample."""
    form = ScriptForm(request.POST)
    form.fields["name"].required = form.fields["places"].required = False
    if not form.is_valid():
        problem = next(f"{field.label}: {field.errors[0]}" for field in form if field.errors)
        return render(request, "presets/trial.html", {"problem": problem})
    persona, sample = default_persona(request.user), request.POST.get("sample", "").replace("\r\n", "\n")
    scope = Scope(_("Character"), persona.name if persona else request.user.username)
    try:
        result = rewrite(form.instance, sample[:MESSAGE_CHARACTERS], scope)
    except GaveUp:
        problem = _("It ran too long or wrote too much, so a chat would skip it.")
        return render(request, "presets/trial.html", {"problem": problem})
    except (BadPattern, MacroLimit) as error:
        return render(request, "presets/trial.html", {"problem": error})
    return render(request, "presets/trial.html", {"result": result, "changed": result != sample})


@require_POST
def change(request: SignedInRequest) -> HttpResponse:
    action, _colon, script_id = request.POST.get("do", "").partition(":")
    script = access_script(request.user, posted_id(script_id))
    actions.change_script(script, action)
    return redirect(_list_url(script))


@require_POST
def import_scripts(request: SignedInRequest) -> HttpResponse:
    holder = _holder(request)

    def import_one(file: uploads.Upload) -> Iterator[Script]:
        for parsed in read_scripts(uploads.json_of(file)):
            script, created = actions.import_script(request.user, parsed, **holder)
            uploads.report(request, parsed.name, created, parsed.remarks)
            yield script

    uploads.import_each(request, import_one)
    return redirect(next(iter(holder.values()), "presets:list"))


def export(request: SignedInRequest, script_id: int) -> HttpResponseBase:
    script = access_script(request.user, script_id)
    content = json.dumps(write_script(script), ensure_ascii=False, indent=2)
    return attachment(content, f"{script.name}.json", "application/json")


def _holder(request: SignedInRequest) -> dict[str, Any]:
    if "preset" in request.GET:
        return {"preset": access_preset(request.user, posted_id(request.GET["preset"]))}
    if "character" in request.GET:
        return {"character": access_character(request.user, posted_id(request.GET["character"]), edit=True)}
    return {}


def _list_url(script: Script) -> str:
    holder = script.preset or script.character
    return f"{holder.get_absolute_url() if holder else reverse('presets:list')}#scripts"
