"""The pages that a stranger may see: first run, signing in and joining."""

from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from chatapp.accounts import first_run
from chatapp.accounts.forms import AccountForm, SignInForm, TokenAccountForm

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
