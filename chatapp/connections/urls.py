from django.urls import path

from chatapp.connections import views

app_name = "connections"
urlpatterns = [
    path("", views.listing, name="list"),
    path("new/", views.choose, name="new"),
    path("new/<slug:provider>/", views.add, name="add"),
    path("new/<slug:provider>/models/", views.models, name="models"),
    path("<int:connection_id>/", views.edit, name="edit"),
    path("<int:connection_id>/models/", views.models, name="models"),
    path("<int:connection_id>/default/", views.make_default, name="default"),
    path("<int:connection_id>/delete/", views.delete, name="delete"),
]
