from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import RedirectView

from chatapp.site import errors, views

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error

urlpatterns = [
    path("healthz", views.health, name="health"),
    path("", include("chatapp.reading.urls")),
    path("", include("chatapp.accounts.urls")),
    path("", include("chatapp.moving.urls")),
    # There is one way to sign in and to change a password.
    path("admin/password_change/", RedirectView.as_view(pattern_name="accounts:account")),
    path("admin/login/", login_not_required(RedirectView.as_view(pattern_name="accounts:sign_in", query_string=True))),
    # The admin's shortcut would tell any member the address of any object, an invitation's included.
    path("admin/r/<path:rest>", views.nothing),
    # The admin is only the lore editor, so its own front pages have nothing to add.
    *(
        path(f"admin/{page}", RedirectView.as_view(pattern_name="admin:lorebook_book_changelist"))
        for page in ("", "lorebook/", "search/", "password_change/done/")
    ),
    path("admin/", admin.site.urls),
    path("characters/", include("chatapp.characters.urls")),
    path("connections/", include("chatapp.connections.urls")),
    path("jobs/", include("chatapp.jobs.urls")),
    path("memories/", include("chatapp.memories.urls")),
    path("personas/", include("chatapp.personas.urls")),
    path("presets/", include("chatapp.presets.urls")),
    path("settings/", include("chatapp.preferences.urls")),
    path("usage/", include("chatapp.usage.urls")),
]
