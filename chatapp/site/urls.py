from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("", include("chatapp.reading.urls")),
    path("", include("chatapp.accounts.urls")),
    path("", include("chatapp.moving.urls")),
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
