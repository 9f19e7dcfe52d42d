from typing import Any

from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm, UserCreationForm
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext_lazy as _

from chatapp.accounts import first_run
from chatapp.accounts.models import User
from chatapp.accounts.requests import SignedInRequest

PASSWORD_HELP = _("At least 8 characters, and not a common one.")


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": _("That name and password do not match.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].label = _("Name")

    def clean_username(self) -> str:
        """Phones capitalize the first letter. Names that differ only in case cannot both exist."""
        typed: str = self.cleaned_data["username"]
        names = list(User.objects.filter(username__iexact=typed).values_list("username", flat=True))
        return names[0] if len(names) == 1 else typed


class AccountForm(UserCreationForm[User]):
    class Meta(UserCreationForm.Meta):
        model = User
        labels = {"username": _("Name")}
        help_texts = {"username": _("One word, to sign in with. Characters call you this until you change it.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].label = _("Password again")
        self.fields["password2"].help_text = ""


class TokenAccountForm(AccountForm):
    token = forms.CharField(
        label=_("Set-up token"),
        help_text=_("Others can reach this site, so enter the token from the link that the server printed."),
    )

    def clean_token(self) -> str:
        typed: str = self.cleaned_data["token"].rpartition("token=")[2]
        if not constant_time_compare(typed, first_run.token()):
            raise forms.ValidationError(_("That is not the token that the server printed."))
        return typed


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].label = _("New password again")
        self.fields["new_password2"].help_text = ""


class OwnPasswordForm(forms.Form):
    """Asks who is at the keyboard. Wrong answers count as failed sign-ins."""

    password = forms.CharField(
        label=_("Current password"), strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, request: SignedInRequest, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request = request

    def clean_password(self) -> str:
        typed: str = self.cleaned_data["password"]
        if not authenticate(self.request, username=self.request.user.username, password=typed):
            raise forms.ValidationError(_("That is not your password."))
        return typed
