"""Settings as they apply, and the check of what is stored."""

from collections.abc import Mapping
from typing import Any

import pydantic
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from chatapp.accounts.models import User
from chatapp.preferences.declared import Settings
from chatapp.preferences.models import SiteOverrides
from chatapp.site.queries import CompiledOnce


def site_overrides() -> dict[str, Any]:
    chosen: dict[str, Any] = _stored.first() or {}
    return settings.SETTING_DEFAULTS | chosen


def site_settings() -> Settings:
    return Settings(**site_overrides())


def settings_for(user: User, *narrower: Mapping[str, Any]) -> Settings:
    """The user's settings, under the overrides of a character and a chat if given."""
    merged = site_overrides() | user.overrides
    for overrides in narrower:
        merged |= overrides
    return Settings(**merged)


def check_overrides(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values in their declared types. An unknown name or a bad value is an error that names it."""
    try:
        return Settings(**values).model_dump(include=set(values))
    except pydantic.ValidationError as error:
        raise ValidationError(
            [
                f"{fault['loc'][0]}: {'no such setting' if fault['type'] == 'extra_forbidden' else fault['msg']}"
                for fault in error.errors()
            ]
        ) from None


@CompiledOnce
def _stored() -> QuerySet[SiteOverrides, Any]:
    return SiteOverrides.objects.order_by("pk").values_list("overrides", flat=True)[:1]
