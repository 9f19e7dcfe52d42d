from django.urls import URLPattern

app_name = "presets"
urlpatterns: list[URLPattern] = []
