from django.urls import path

from chatapp.preferences import views

app_name = "preferences"
urlpatterns = [path("", views.mine, name="mine"), path("site/", views.site, name="site")]
