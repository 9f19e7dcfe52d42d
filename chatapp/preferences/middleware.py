"""Puts the reader's settings on the request, and their language and time zone in force."""

import zoneinfo
from functools import cache
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse
from django.utils import timezone, translation

from chatapp.accounts.models import User
from chatapp.preferences.resolve import settings_for, site_settings
from chatapp.site.headers import View

known_zones = cache(zoneinfo.available_timezones)


def apply_preferences(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return get_response(request)
        user = request.user
        if isinstance(user, User):
            _follow_browser_zone(user, unquote(request.COOKIES.get("time_zone", "")))
            preferences, zone = settings_for(user), user.time_zone
        else:
            preferences, zone = site_settings(), None
        request.preferences = preferences  # type: ignore[attr-defined]
        if preferences.language != "auto":
            translation.activate(preferences.language)
            request.LANGUAGE_CODE = preferences.language
        with timezone.override(zone):
            return get_response(request)

    return middleware


def _follow_browser_zone(user: User, zone: str) -> None:
    """It is stored because the night's work needs it when no browser is open."""
    if zone and zone != user.time_zone and zone in known_zones():
        user.time_zone = zone
        user.save(update_fields=["time_zone"])
