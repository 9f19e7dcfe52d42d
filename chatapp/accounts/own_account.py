"""A person's own account: changing the password, and leaving."""

from django.contrib import messages
from django.contrib.auth import logout, update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from chatapp.accounts import actions
from chatapp.accounts.forms import NewPasswordForm, OwnPasswordForm
from chatapp.accounts.requests import SignedInRequest


@sensitive_post_parameters()
def account(request: SignedInRequest) -> HttpResponse:
    current = OwnPasswordForm(request, request.POST or None)
    new = NewPasswordForm(request.user, request.POST or None)
    if current.is_valid() and new.is_valid():
        update_session_auth_hash(request, new.save())
        messages.success(request, _("Your password is changed, and your other devices are signed out."))
        return redirect("accounts:account")
    return render(request, "accounts/account.html", {"current": current, "new": new})


@sensitive_post_parameters()
def leave(request: SignedInRequest) -> HttpResponse:
    needed = actions.is_last_administrator(request.user)
    form = OwnPasswordForm(request, request.POST or None)
    if not needed and form.is_valid():
        actions.close_account(request.user)
        logout(request)
        messages.success(request, _("Your account is closed, and its data is being deleted."))
        return redirect("accounts:sign_in")
    return render(request, "accounts/leave.html", {"form": form, "needed": needed})
