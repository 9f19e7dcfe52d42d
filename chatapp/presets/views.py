import json
import uuid
from collections.abc import Iterator
from pathlib import PurePath

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters import uploads
from chatapp.characters.books import posted_id
from chatapp.presets import actions
from chatapp.presets.access import access_preset, usable_presets
from chatapp.presets.files import read_preset, write_preset
from chatapp.presets.forms import PresetForm, PromptForm
from chatapp.presets.models import Preset, is_marker, prompt_row
from chatapp.presets.overhead import overhead_of, prompt_name
from chatapp.prompt.values import PresetPrompt, Slot
from chatapp.site.downloads import attachment
from providers.tokens import count_tokens


def preset_list(request: SignedInRequest) -> HttpResponse:
    presets = list(usable_presets(request.user).only("name", "is_default", "sampling"))
    context = {
        "presets": presets,
        "has_default": any(preset.is_default for preset in presets),
        "scripts": list(request.user.scripts.filter(preset=None, character=None)),
    }
    return render(request, "presets/list.html", context)


@require_POST
def create(request: SignedInRequest) -> HttpResponse:
    return redirect(Preset.objects.create(owner=request.user, name=_("New preset")))


def detail(request: SignedInRequest, preset_id: int) -> HttpResponse:
    preset = access_preset(request.user, preset_id)
    form = PresetForm(request.POST if request.method == "POST" else None, preset)
    if form.is_valid():
        form.save()
        messages.success(request, _("The preset is saved."))
        return redirect(preset)
    overhead = overhead_of(request.user, preset=preset)
    prompts = [
        row
        | {
            "name": prompt_name(row),
            "tokens": count_tokens(row["text"]),
            "is_marker": is_marker(row["identifier"]),
            "is_history": row["identifier"] == Slot.HISTORY,
            "is_resent": row["identifier"] in overhead.prompts,
        }
        for row in preset.prompts
    ]
    scripts = list(preset.scripts.all())
    context = {"preset": preset, "form": form, "prompts": prompts, "overhead": overhead, "scripts": scripts}
    return render(request, "presets/detail.html", context, status=400 if form.is_bound else 200)


def edit_prompt(request: SignedInRequest, preset_id: int) -> HttpResponse:
    preset = access_preset(request.user, preset_id)
    # An imported identifier can be any text, so it travels in the query.
    wanted = request.GET.get("id")
    row = next((row for row in preset.prompts if row["identifier"] == wanted), None)
    if wanted is not None and row is None:
        raise Http404
    row = row or prompt_row(PresetPrompt(str(uuid.uuid4())))
    form = PromptForm(request.POST if request.method == "POST" else None, row, preset.prompts)
    if form.is_valid():
        after = form.cleaned_data.pop("after")
        actions.put_prompt(preset, row | form.cleaned_data, after=after)
        return redirect(preset)
    context = {"preset": preset, "form": form, "identifier": wanted, "deletable": wanted and wanted not in set(Slot)}
    return render(request, "presets/prompt.html", context, status=400 if form.is_bound else 200)


@require_POST
def change_prompt(request: SignedInRequest, preset_id: int) -> HttpResponse:
    preset = access_preset(request.user, preset_id)
    action, _colon, identifier = request.POST.get("do", "").partition(":")
    actions.change_prompt(preset, identifier, action)
    return redirect(preset)


@require_POST
def make_default(request: SignedInRequest) -> HttpResponse:
    chosen = request.POST.get("preset")
    actions.set_default_preset(request.user, access_preset(request.user, posted_id(chosen)) if chosen else None)
    return redirect("presets:list")


@require_POST
def duplicate(request: SignedInRequest, preset_id: int) -> HttpResponse:
    preset = access_preset(request.user, preset_id)
    return redirect(actions.copy_preset(preset, _("%(name)s (copy)") % {"name": preset.name}))


@require_POST
def delete(request: SignedInRequest, preset_id: int) -> HttpResponse:
    preset = access_preset(request.user, preset_id)
    preset.delete()
    messages.success(request, _("Deleted “%(name)s”.") % {"name": preset.name})
    return redirect("presets:list")


@require_POST
def import_presets(request: SignedInRequest) -> HttpResponse:
    def import_one(file: uploads.Upload) -> Iterator[Preset]:
        parsed = read_preset(uploads.json_of(file), PurePath(file.name or "").stem)
        preset, created = actions.import_preset(request.user, parsed)
        uploads.report(request, preset.name, created, parsed.remarks)
        yield preset

    presets = uploads.import_each(request, import_one)
    return redirect(presets[0] if len(presets) == 1 else "presets:list")


def export(request: SignedInRequest, preset_id: int) -> HttpResponseBase:
    preset = access_preset(request.user, preset_id)
    content = json.dumps(write_preset(preset), ensure_ascii=False, indent=2)
    return attachment(content, f"{preset.name}.json", "application/json")
