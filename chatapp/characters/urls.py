from django.urls import path

from chatapp.characters import views

app_name = "characters"
urlpatterns = [
    path("", views.gallery_page, name="gallery"),
    path("new/", views.edit, name="new"),
    path("import/", views.import_cards, name="import"),
    path("starters/", views.add_starters, name="starters"),
    path("<int:character_id>/", views.detail, name="detail"),
    path("<int:character_id>/edit/", views.edit, name="edit"),
    path("<int:character_id>/delete/", views.delete, name="delete"),
    path("<int:character_id>/duplicate/", views.duplicate, name="duplicate"),
    path("<int:character_id>/share/", views.share, name="share"),
    path("<int:character_id>/favourite/", views.favourite, name="favourite"),
    path("<int:character_id>/scripts/", views.allow_scripts, name="allow_scripts"),
    path("<int:character_id>/books/", views.books, name="books"),
    path("<int:character_id>/card.<slug:kind>", views.export, name="export"),
    path("<int:character_id>/picture/<slug:size>/<slug:name>.webp", views.picture, name="picture"),
]
