from django.urls import path

from chatapp.personas import views

app_name = "personas"
urlpatterns = [
    path("", views.persona_list, name="list"),
    path("new/", views.edit, name="new"),
    path("import/", views.import_file, name="import"),
    path("export/", views.export, name="export"),
    path("<int:persona_id>/", views.edit, name="edit"),
    path("<int:persona_id>/default/", views.make_default, name="default"),
    path("<int:persona_id>/delete/", views.delete, name="delete"),
    path("<int:persona_id>/books/", views.books, name="books"),
    path("<int:persona_id>/picture/<slug:size>/<slug:name>.webp", views.picture, name="picture"),
]
