"""The administrator's pages: invitations, and other people's accounts."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.tokens import default_token_generator
from django.core.paginator import Paginator
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from chatapp.accounts import actions
from chatapp.accounts.access import access_member, administrators_only, open_invitations
from chatapp.accounts.models import Invitation, User
from chatapp.accounts.requests import SignedInRequest

PER_PAGE = 50


class InvitationForm(forms.ModelForm[Invitation]):
    class Meta:
        model = Invitation
        fields = ["note"]
        labels = {"note": _("Who is it for?")}


class StandingForm(forms.ModelForm[User]):
    class Meta:
        model = User
        fields = ["is_active", "is_superuser"]
        labels = {"is_active": _("Can sign in"), "is_superuser": _("Administrator")}
        help_texts = {
            "is_active": _("Switching this off signs them out everywhere and keeps their data."),
            "is_superuser": _("Manages members and the site's settings, and may connect to servers on its network."),
        }


def _origin(request: HttpRequest) -> str:
    return settings.SITE_URL or f"{request.scheme}://{request.get_host()}"


@administrators_only
def members(request: SignedInRequest) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    form = InvitationForm(data, instance=Invitation(invited_by=request.user))
    if form.is_valid():
        form.save()
        return redirect("accounts:members")
    people = User.objects.defer("overrides", "global_variables").order_by(Lower("username"))
    origin = _origin(request)
    context = {
        "form": form,
        "page": Paginator(people, PER_PAGE).get_page(request.GET.get("page")),
        "invitations": open_invitations().order_by("-pk"),
        "origin": origin,
        "only_here": origin.split("//")[1].startswith(("127.", "localhost", "[::1]")),
    }
    return render(request, "accounts/members.html", context)


@require_POST
@administrators_only
def withdraw(request: SignedInRequest, invitation_id: int) -> HttpResponse:
    get_object_or_404(Invitation, pk=invitation_id).delete()
    return redirect("accounts:members")


@administrators_only
def member(request: SignedInRequest, user_id: int) -> HttpResponse:
    person = access_member(request.user, user_id)
    form = StandingForm(request.POST if request.method == "POST" else None, instance=person)
    if form.is_valid():
        person.save(update_fields=form.changed_data)
        if not person.is_active:
            actions.deactivate(person)
        messages.success(request, _("Saved."))
        return redirect("accounts:members")
    return render(request, "accounts/member.html", {"member": person, "form": form})


@require_POST
@administrators_only
def reset_link(request: SignedInRequest, user_id: int) -> HttpResponse:
    person = access_member(request.user, user_id)
    parts = [urlsafe_base64_encode(str(person.pk).encode()), default_token_generator.make_token(person)]
    link = _origin(request) + reverse("accounts:reset", args=parts)
    return render(
        request, "accounts/member.html", {"member": person, "form": StandingForm(instance=person), "link": link}
    )


@require_POST
@administrators_only
def remove(request: SignedInRequest, user_id: int) -> HttpResponse:
    person = access_member(request.user, user_id)
    if request.POST.get("name", "").strip() != person.username:
        messages.error(request, _("That is not the account's name, so nothing was deleted."))
        return redirect("accounts:member", user_id)
    actions.close_account(person)
    messages.success(request, _("The account is closed, and its data is being deleted."))
    return redirect("accounts:members")
