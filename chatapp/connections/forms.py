from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.utils.translation import gettext_lazy as _

from chatapp.connections.actions import name_for
from chatapp.connections.fields import AddressField, ExtraBodyField, KeyField, ModelSourceField
from chatapp.connections.keys import origin
from chatapp.connections.models import SMALLEST_CONTEXT, Connection
from providers.profiles import PROFILES

PRICES = {"input": _("Input"), "cached": _("Cached input"), "written": _("Cache write"), "output": _("Output")}
CHOICES = (
    "name",
    "free",
    "shared",
    "member_monthly_limit",
    "chosen_context",
    "hour_cache",
    "extra_body",
    "silence_seconds",
)
FOLDED = ("name", "chosen_context", "hour_cache", "extra_body", "silence_seconds")


class AddressForm(forms.Form):
    """Where a provider is, and the key to it: enough to ask for its models."""

    base_url = AddressField(label=_("Address"), max_length=490, help_text=_("It usually ends in /v1."))
    key = KeyField(label=_("API key"), max_length=4000, required=False)
    forget_key = forms.BooleanField(label=_("Remove the saved key"), required=False)

    def __init__(self, connection: Connection, data: Any = None) -> None:
        super().__init__(data, initial={"base_url": connection.base_url})
        self.connection = connection
        self.hosted = PROFILES.get(connection.provider, connection.profile).kind == "hosted"
        if connection.key:
            self.fields["key"].help_text = _("A key is saved. Leave this empty to keep it.")
        elif self.hosted:
            self.fields["key"].required = True
            self.fields["key"].help_text = _("It is stored encrypted, and never shown again.")
        else:
            self.fields["key"].help_text = _("Only if the server asks for one. It is stored encrypted.")
        if self.hosted or not connection.key:
            del self.fields["forget_key"]
        if self.hosted:
            self.fields["base_url"].help_text = _("Change this only for another region or a proxy.")

    def clean_base_url(self) -> str:
        url: str = self.cleaned_data["base_url"]
        return f"{url}/v1" if self.connection.profile.kind == "local" and not urlsplit(url).path else url

    def clean(self) -> None:
        data = self.cleaned_data
        moved = "base_url" in data and origin(data["base_url"]) != origin(self.connection.base_url)
        if moved and self.connection.key and data.get("key") == "" and not data.get("forget_key"):
            self.add_error("key", _("The saved key is not sent to a new address. Enter the key for this one."))

    def apply(self) -> Connection:
        """The connection as the form describes it, not yet saved."""
        data = self.cleaned_data
        self.connection.base_url = data.get("base_url", "")
        if data.get("key") or data.get("forget_key"):
            self.connection.set_key(data["key"])
        return self.connection


class ConnectionForm(AddressForm):
    model = forms.CharField(label=_("Model"), max_length=300)
    free = forms.BooleanField(
        label=_("It costs nothing"),
        required=False,
        help_text=_("Longtale then uses the model’s whole context, and makes calls for memory without asking."),
    )
    name = forms.CharField(label=_("Name"), max_length=100, required=False)
    chosen_context = forms.IntegerField(
        label=_("Context size"),
        required=False,
        min_value=SMALLEST_CONTEXT,
        max_value=100_000_000,
        help_text=_(
            "In tokens. Left empty, it is the model’s own, but at most 32,768 on a paid connection, "
            "where an expired cache reprices all of it."
        ),
    )
    hour_cache = forms.BooleanField(
        label=_("Keep the cache for an hour"),
        required=False,
        help_text=_(
            "Instead of five minutes, on Claude and Kimi K3. New tokens cost twice the input price, "
            "which pays if you often pause between messages."
        ),
    )
    extra_body = ExtraBodyField(
        label=_("Extra request fields"),
        max_length=20_000,
        required=False,
        help_text=_("JSON added to every request, such as a server’s own samplers. A null removes a field."),
    )
    silence_seconds = forms.IntegerField(
        label=_("Seconds to wait for a silent model"), required=False, min_value=1, max_value=3600
    )
    shared = forms.BooleanField(
        label=_("Share with members"),
        required=False,
        help_text=_("Everyone on this site can chat through it, at your expense. They never see its key."),
    )
    member_monthly_limit = forms.DecimalField(
        label=_("Monthly limit per member"),
        required=False,
        min_value=0,
        max_digits=10,
        decimal_places=2,
        help_text=_("In US dollars. Left empty, there is no limit."),
    )

    def __init__(self, connection: Connection, data: Any = None) -> None:
        super().__init__(connection, data)
        self.initial.update({name: getattr(connection, name) for name in ("model", *CHOICES)})
        if connection.name == name_for(connection):
            self.initial["name"] = ""  # So that it goes on following the model.
        self.fields["silence_seconds"].widget.attrs["placeholder"] = connection.profile.silence
        unused = [] if connection.owner.is_superuser else ["shared", "member_monthly_limit"]
        base = PROFILES.get(connection.provider, connection.profile)
        if base.hour_body is None and not any(changes.get("hour_body") for _pattern, changes in base.models):
            unused.append("hour_cache")
        if connection.is_builtin:
            unused += ["base_url", "key", "free", "member_monthly_limit"]
            self._ask_for_a_file()
        else:
            self._ask_for_prices()
        for name in unused:
            self.fields.pop(name, None)

    def _ask_for_a_file(self) -> None:
        self.fields["model"] = ModelSourceField(
            label=_("Hugging Face name, or path to a GGUF file"),
            max_length=300,
            help_text=_(
                "owner/repository downloads its Q4_K_M file. Add :Q8_0 or /file.gguf for another. "
                "The file has to fit in this machine’s memory."
            ),
        )
        self.fields["chosen_context"].help_text = _("In tokens. Left empty, it is 8,192. More takes more memory.")
        self.fields["shared"].help_text = _("Everyone on this site can chat through it, one reply at a time.")

    def _ask_for_prices(self) -> None:
        rates = None if self.connection.free else self.connection.rates()
        for name, label in PRICES.items():
            field = forms.DecimalField(label=label, required=False, min_value=0, max_value=10_000, decimal_places=6)
            field.widget.attrs |= {"step": "any", "placeholder": f"{getattr(rates, name):f}" if rates else ""}
            self.fields[f"price_{name}"] = field
            self.initial[f"price_{name}"] = self.connection.chosen_prices.get(name)

    def price_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("price_")]

    def folded_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in (*FOLDED, *(["base_url"] if self.hosted else [])) if name in self.fields]

    def apply(self) -> Connection:
        connection, data = self.connection, self.cleaned_data
        before = (connection.base_url, connection.model, connection.chosen_context)
        super().apply()
        if data["model"] != connection.model:
            connection.model, connection.model_file = data["model"], ""
        for name in data.keys() & CHOICES:
            setattr(connection, name, data[name])
        prices: dict[str, Decimal | None] = {name: data.get(f"price_{name}") for name in PRICES}
        connection.chosen_prices = {name: f"{price:f}" for name, price in prices.items() if price is not None}
        if before != (connection.base_url, connection.model, connection.chosen_context):
            connection.reported_context, connection.reported_prices = None, {}
            connection.reported_always_thinks = False
        return connection
