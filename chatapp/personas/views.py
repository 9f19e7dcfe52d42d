import json
from collections.abc import Iterator

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters import uploads
from chatapp.characters.books import books_context, change_books
from chatapp.characters.errors import BadFile
from chatapp.characters.fields import PictureForm
from chatapp.characters.pictures import picture_response
from chatapp.personas.access import access_persona, usable_personas
from chatapp.personas.actions import import_persona, save_persona
from chatapp.personas.files import read_personas, write_personas
from chatapp.personas.forms import PersonaForm
from chatapp.personas.models import Persona
from chatapp.site.downloads import attachment

PAGE_SIZE = 50


def persona_list(request: SignedInRequest) -> HttpResponse:
    page = Paginator(usable_personas(request.user), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "personas/list.html", {"page": page})


def edit(request: SignedInRequest, persona_id: int | None = None) -> HttpResponse:
    user = request.user
    if persona_id is None:
        persona = Persona(owner=user, is_default=not user.personas.exists())
    else:
        persona = access_persona(user, persona_id)
    data = request.POST if request.method == "POST" else None
    form, picture_form = PersonaForm(data, instance=persona), PictureForm(data, request.FILES or None)
    if form.is_valid() and picture_form.is_valid():
        try:
            save_persona(persona, picture_form.content)
            return redirect("personas:list")
        except BadFile as error:
            picture_form.add_error("upload", str(error))
    context = {"persona": persona, "form": form, "picture_form": picture_form}
    saved = {**books_context(user, persona), "chats": persona.chats.count()} if persona.pk else {}
    return render(request, "personas/edit.html", context | saved, status=400 if data is not None else 200)


@require_POST
def make_default(request: SignedInRequest, persona_id: int) -> HttpResponse:
    persona = access_persona(request.user, persona_id)
    persona.is_default = True
    save_persona(persona)
    return redirect("personas:list")


@require_POST
def delete(request: SignedInRequest, persona_id: int) -> HttpResponse:
    persona = access_persona(request.user, persona_id)
    persona.delete()
    messages.success(request, _("Deleted “%(name)s”.") % {"name": persona.name})
    return redirect("personas:list")


@require_POST
def books(request: SignedInRequest, persona_id: int) -> HttpResponse:
    return change_books(request, access_persona(request.user, persona_id))


@require_POST
def import_file(request: SignedInRequest) -> HttpResponse:
    def import_one(file: uploads.Upload) -> Iterator[Persona]:
        for parsed in read_personas(uploads.json_of(file)):
            persona, created = import_persona(request.user, parsed)
            uploads.report(request, parsed.name, created, parsed.remarks)
            yield persona

    uploads.import_each(request, import_one)
    return redirect("personas:list")


def export(request: SignedInRequest) -> HttpResponseBase:
    backup = write_personas(usable_personas(request.user).prefetch_related("books"))
    return attachment(json.dumps(backup, ensure_ascii=False, indent=2), "personas.json", "application/json")


def picture(request: SignedInRequest, persona_id: int, size: str, name: str) -> HttpResponse:
    return picture_response(access_persona(request.user, persona_id).picture, size, name)
