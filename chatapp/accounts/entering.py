"""The pages that a stranger may see: first run, signing in, joining and resetting a password."""

from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from chatapp.accounts import actions, first_run
from chatapp.accounts.access import open_invitations
from chatapp.accounts.forms import AccountForm, NewPasswordForm, SignInForm, TokenAccountForm
from chatapp.preferences.resolve import site_settings

BACKEND = "django.contrib.auth.backends.ModelBackend"


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("accounts:first_run") if first_run.is_open() else super().get(request, *args, **kwargs)


@login_not_required
@sensitive_post_parameters()
def welcome(request: HttpRequest) -> HttpResponse:
    if not first_run.is_open():
        return redirect("accounts:sign_in")
    form_class = TokenAccountForm if first_run.needs_token(request) else AccountForm
    form = form_class(request.POST or None, initial={"token": request.GET.get("token")})
    if form.is_valid():
        login(request, first_run.found_site(form.save(commit=False)), BACKEND)
        return redirect("connections:new")
    return render(request, "accounts/first_run.html", {"form": form})


@login_not_required
@sensitive_post_parameters()
def join(request: HttpRequest, token: str | None = None) -> HttpResponse:
    """By invitation, or with none while sign-up is open."""
    invitation = open_invitations().filter(token=token).first() if token else None
    if token and not invitation:
        return render(request, "accounts/dead_link.html", status=404)
    if not token and not site_settings().open_sign_up:
        raise Http404
    form = AccountForm(request.POST or None)
    if form.is_valid():
        login(request, actions.open_account(form.save(commit=False), invitation), BACKEND)
        return redirect("/")
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})


class ResetPassword(PasswordResetConfirmView):
    template_name = "accounts/reset.html"
    form_class = NewPasswordForm
    post_reset_login = True
    post_reset_login_backend = BACKEND
    success_url = "/"

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        if not self.validlink:
            return render(self.request, "accounts/dead_link.html", status=404)
        return super().render_to_response(context | {"member": self.user}, **options)
