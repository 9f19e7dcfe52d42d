"""The form for any scope's overrides, built from the declared settings."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from chatapp.preferences.declared import CHARACTER, CHAT, GROUPS, Settings
from chatapp.preferences.resolve import check_overrides

LARGEST_NUMBER = 1_000_000_000


class Holder(Protocol):
    """A row with overrides: the site's, a user, a user's choices for a character, or a chat."""

    pk: Any
    overrides: Any

    def save(self, *, update_fields: list[str] | None = None) -> None: ...


def about(name: str) -> dict[str, Any]:
    extra = Settings.model_fields[name].json_schema_extra
    assert isinstance(extra, dict)
    return extra


class OverridesForm(forms.Form):
    """Shows the settings of `scope`, and stores in `holder` only what someone chose.

    The site's and a user's pages show the values in force, and a value equal to the inherited one is no choice. For a
    character or a chat each field can be left to follow, since pinning today's inherited value means something there.
    """

    prefix = "setting"

    def __init__(
        self,
        scope: str,
        holder: Holder,
        inherited: Settings,
        data: Mapping[str, Any] | None = None,
        groups: Collection[str] | None = None,
    ) -> None:
        super().__init__(data)
        self.holder, self.inherited = holder, inherited
        self.can_follow = scope in (CHARACTER, CHAT)
        for name in Settings.model_fields:
            if scope in about(name)["scopes"] and (groups is None or about(name)["group"] in groups):
                self.fields[name] = self._field(name)

    def _field(self, name: str) -> forms.Field:
        declared, inherited = Settings.model_fields[name], getattr(self.inherited, name)
        initial = self.holder.overrides.get(name, None if self.can_follow else inherited)
        common = {"label": about(name)["label"], "help_text": about(name)["help"], "required": False}
        choices = about(name)["choices"]
        if declared.annotation is bool:
            if not self.can_follow:
                return forms.BooleanField(initial=initial, **common)
            choices = {True: _("On"), False: _("Off")}
        if choices:
            follow = {"": _("Default (%(value)s)") % {"value": choices[inherited]}} if self.can_follow else {}
            return forms.ChoiceField(choices=follow | choices, initial=initial, **common)
        if declared.annotation is str:
            return forms.CharField(initial=initial, max_length=2000, **common)
        bounds = {key: getattr(rule, key) for rule in declared.metadata for key in ("ge", "le") if hasattr(rule, key)}
        kind = forms.IntegerField if declared.annotation is int else forms.FloatField
        field = kind(initial=initial, min_value=bounds.get("ge"), max_value=bounds.get("le", LARGEST_NUMBER), **common)
        field.widget.attrs["placeholder"] = inherited
        return field

    def clean(self) -> dict[str, Any]:
        chosen: dict[str, Any] = {}
        for name, value in list(self.cleaned_data.items()):
            if value not in (None, ""):
                try:
                    chosen |= check_overrides({name: value})
                except ValidationError as error:
                    self.add_error(name, error)
        return {name: value for name, value in chosen.items() if self._is_a_choice(name, value)}

    def _is_a_choice(self, name: str, value: Any) -> bool:
        # An earlier choice stays one, even if the default has since come round to it.
        return self.can_follow or value != getattr(self.inherited, name) or self.holder.overrides.get(name) == value

    def save(self) -> None:
        """Overrides that this form does not show are left as they are."""
        others = {name: value for name, value in self.holder.overrides.items() if name not in self.fields}
        self.holder.overrides = others | self.cleaned_data
        self.holder.save(update_fields=["overrides"] if self.holder.pk else None)

    def sections(self) -> list[tuple[str, StrOrPromise, list[forms.BoundField]]]:
        """Each group that has fields here: its name, its title and its fields."""
        every = [
            (group, title, [field for field in self if about(field.name)["group"] == group])
            for group, title in GROUPS.items()
        ]
        return [section for section in every if section[2]]
