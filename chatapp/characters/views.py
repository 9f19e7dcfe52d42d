from collections.abc import Iterator
from typing import IO, cast

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Left
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts.requests import SignedInRequest
from chatapp.characters import actions, gallery, sharing, uploads
from chatapp.characters.access import access_character, choices_for, usable_characters
from chatapp.characters.books import books_context, change_books
from chatapp.characters.cards import read_card
from chatapp.characters.errors import BadFile
from chatapp.characters.export import card_json, card_png
from chatapp.characters.fields import PictureForm
from chatapp.characters.forms import CharacterForm, ChoicesForm
from chatapp.characters.listing import folded
from chatapp.characters.models import Character
from chatapp.characters.pictures import new_picture, picture_response
from chatapp.chats.models import Message
from chatapp.memories.listing import stories_of
from chatapp.moving.chats import import_card_chats
from chatapp.preferences.declared import CHARACTER
from chatapp.preferences.forms import OverridesForm
from chatapp.preferences.resolve import settings_for
from chatapp.presets.overhead import overhead_of
from chatapp.site.downloads import attachment
from chatapp.site.headers import allow_remote_images
from memory.models import Fact

GALLERY_PAGE, CHATS_PAGE = 48, 8
TAGS_IN_VIEW, TAGS_FOLDED = 10, 150


def gallery_page(request: SignedInRequest) -> HttpResponse:
    search, order = request.GET.get("q", ""), request.GET.get("order", "")
    chosen, favourites = request.GET.getlist("tag")[: gallery.MOST_TERMS], "favourites" in request.GET
    found = gallery.find_characters(request.user, search=search, tags=chosen, favourites=favourites)
    page = Paginator(gallery.in_order(request.user, found, order), GALLERY_PAGE).get_page(request.GET.get("page"))
    taken = set(map(folded, chosen))
    tags = [pair for pair in gallery.tags_among(found)[:TAGS_FOLDED] if folded(pair[0]) not in taken]
    context = {
        "page": page,
        "search": search,
        "order": order,
        "orders": gallery.ORDERS,
        "favourites": favourites,
        "chosen_tags": chosen,
        "tags": tags[:TAGS_IN_VIEW],
        "more_tags": sorted(tags[TAGS_IN_VIEW:], key=lambda pair: folded(pair[0])),
        "filtered": bool(search or chosen or favourites),
    }
    return render(request, "characters/gallery.html", context)


def detail(request: SignedInRequest, character_id: int) -> HttpResponse:
    user, character = request.user, access_character(request.user, character_id)
    choices = choices_for(user, character)
    remote_images = settings_for(user, choices.overrides).remote_images
    data = request.POST if request.method == "POST" else None
    form, overrides = ChoicesForm(data, choices), OverridesForm(CHARACTER, choices, request.preferences, data)
    if form.is_valid() and overrides.is_valid():
        with transaction.atomic():
            form.save()
            overrides.save()
        messages.success(request, _("Your choices for %(name)s are saved.") % {"name": character.name})
        return redirect(character)
    said = Message.objects.filter(chat=OuterRef("pk"), on_path=True, deleted_at=None).exclude(text="")
    chats = character.chats.filter(owner=user).select_related("persona").order_by("archived", "-pinned", "-updated")
    chats = chats.annotate(last_words=Subquery(said.order_by("-depth").values(opening=Left("text", 300))[:1]))
    context = {
        **books_context(user, character),
        "character": character,
        "mine": character.owner_id == user.pk,
        "choices": choices,
        "form": form,
        "overrides": overrides,
        "remote_images": remote_images,
        "page": Paginator(chats, CHATS_PAGE).get_page(request.GET.get("page")),
        "stories": stories_of(user).filter(character=character)[:CHATS_PAGE],
        "scripts": list(character.scripts.all()),
        "overhead": overhead_of(user, character, choices),
    }
    response = render(request, "characters/detail.html", context, status=400 if data is not None else 200)
    return allow_remote_images(response) if remote_images else response


def edit(request: SignedInRequest, character_id: int | None = None) -> HttpResponse:
    user = request.user
    character = Character(owner=user) if character_id is None else access_character(user, character_id, edit=True)
    data = request.POST if request.method == "POST" else None
    form, picture_form = CharacterForm(data, instance=character), PictureForm(data, request.FILES or None)
    if form.is_valid() and picture_form.is_valid():
        try:
            with new_picture(character, picture_form.content):
                form.save()
            return redirect(character)
        except BadFile as error:
            picture_form.add_error("upload", str(error))
    context = {"character": character, "form": form, "picture_form": picture_form}
    return render(request, "characters/edit.html", context, status=400 if data is not None else 200)


@require_POST
def import_cards(request: SignedInRequest) -> HttpResponse:
    def import_one(file: uploads.Upload) -> Iterator[Character]:
        card = read_card(cast(IO[bytes], file))
        character, created = actions.import_parsed_card(request.user, card)
        if card.chats:
            import_card_chats(request.user, character, card.chats)
        uploads.report(request, card.name, created, card.remarks)
        yield character

    characters = uploads.import_each(request, import_one)
    return redirect(characters[0] if len(characters) == 1 else "characters:gallery")


@require_POST
def add_starters(request: SignedInRequest) -> HttpResponse:
    actions.add_starters(request.user)
    return redirect("characters:gallery")


def export(request: SignedInRequest, character_id: int, kind: str) -> HttpResponseBase:
    character = access_character(request.user, character_id)
    if kind == "png":
        return attachment(card_png(character), f"{character.name}.png", "image/png")
    if kind == "json":
        return attachment(card_json(character), f"{character.name}.json", "application/json")
    raise Http404


def picture(request: SignedInRequest, character_id: int, size: str, name: str) -> HttpResponse:
    stored = usable_characters(request.user).filter(pk=character_id).values_list("picture", flat=True).first()
    return picture_response(stored, size, name)


@require_POST
def favourite(request: SignedInRequest, character_id: int) -> HttpResponse:
    character, on = access_character(request.user, character_id), request.POST.get("on") == "1"
    actions.choose(request.user, character, favourite=on)
    return render(request, "characters/star.html", {"character": character, "favourite": on})


@require_POST
def allow_scripts(request: SignedInRequest, character_id: int) -> HttpResponse:
    character = access_character(request.user, character_id)
    actions.choose(request.user, character, scripts_allowed=request.POST.get("on") == "1")
    return redirect(f"{character.get_absolute_url()}#scripts")


@require_POST
def books(request: SignedInRequest, character_id: int) -> HttpResponse:
    return change_books(request, access_character(request.user, character_id, edit=True))


@require_POST
def duplicate(request: SignedInRequest, character_id: int) -> HttpResponse:
    twin = sharing.copy_character(access_character(request.user, character_id), request.user)
    messages.success(request, _("This is your own copy. The original keeps its chats."))
    return redirect("characters:edit", twin.pk)


@require_POST
def share(request: SignedInRequest, character_id: int) -> HttpResponse:
    character, on = access_character(request.user, character_id, edit=True), request.POST.get("on") == "1"
    if on and not request.user.is_superuser:
        raise PermissionDenied
    sharing.set_shared(character, on)
    shared = _("Every member can now read this card and its lore, and chat with it. Only you can change it.")
    messages.success(request, shared if on else _("No longer shared. Members who had chats with it keep a copy."))
    return redirect(character)


def delete(request: SignedInRequest, character_id: int) -> HttpResponse:
    character = access_character(request.user, character_id, edit=True)
    if request.method == "POST":
        actions.delete_character(character, with_books="with_books" in request.POST)
        messages.success(request, _("Deleted “%(name)s”.") % {"name": character.name})
        return redirect("characters:gallery")
    stories = character.stories.filter(owner=request.user)
    context = {
        "character": character,
        "chats": character.chats.filter(owner=request.user).count(),
        "facts": Fact.objects.filter(store__in=stories.values("pk"), deleted=False).count(),
        "scripts": character.scripts.count(),
        "books": list(actions.books_only_of(character)),
        "guests": sharing.guests_of(character).count(),
    }
    return render(request, "characters/delete.html", context)
