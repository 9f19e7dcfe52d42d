from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from chatapp.accounts.access import administrators_only
from chatapp.accounts.models import User
from chatapp.accounts.requests import SignedInRequest
from chatapp.preferences.declared import SITE, USER, Settings
from chatapp.preferences.forms import OverridesForm
from chatapp.preferences.models import SiteOverrides
from chatapp.preferences.resolve import site_settings
from lorebook.access import usable_books

SAVED = _("Settings saved.")


class BooksForm(forms.Form):
    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.fields["books"] = forms.ModelMultipleChoiceField(
            usable_books(user).only("name").order_by("name"),
            initial=list(user.books.values_list("pk", flat=True)),
            required=False,
            widget=forms.CheckboxSelectMultiple,
            label=_("Lorebooks in all my chats"),
            help_text=_("These join the books of the character, the persona and the chat."),
        )


def mine(request: SignedInRequest) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    form, books = OverridesForm(USER, request.user, site_settings(), data), BooksForm(request.user, data)
    if form.is_valid() and books.is_valid():
        with transaction.atomic():
            form.save()
            request.user.books.set(books.cleaned_data["books"])
        messages.success(request, SAVED)
        return redirect("preferences:mine")
    return render(request, "preferences/page.html", {"form": form, "books": books})


@administrators_only
def site(request: SignedInRequest) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    row, _created = SiteOverrides.objects.get_or_create(defaults={"pk": 1})
    form = OverridesForm(SITE, row, Settings.model_validate(settings.SETTING_DEFAULTS), data)
    if form.is_valid():
        form.save()
        messages.success(request, SAVED)
        return redirect("preferences:site")
    return render(request, "preferences/page.html", {"form": form, "for_site": True})
