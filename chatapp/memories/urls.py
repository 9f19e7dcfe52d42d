from django.urls import URLPattern

app_name = "memories"
urlpatterns: list[URLPattern] = []
