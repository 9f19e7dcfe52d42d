from django.urls import path

from chatapp.presets import script_views, views

app_name = "presets"
urlpatterns = [
    path("", views.preset_list, name="list"),
    path("new/", views.create, name="new"),
    path("import/", views.import_presets, name="import"),
    path("default/", views.make_default, name="default"),
    path("<int:preset_id>/", views.detail, name="detail"),
    path("<int:preset_id>/prompt/", views.edit_prompt, name="prompt"),
    path("<int:preset_id>/prompts/", views.change_prompt, name="change_prompt"),
    path("<int:preset_id>/duplicate/", views.duplicate, name="duplicate"),
    path("<int:preset_id>/delete/", views.delete, name="delete"),
    path("<int:preset_id>/export/", views.export, name="export"),
    path("scripts/new/", script_views.edit, name="new_script"),
    path("scripts/import/", script_views.import_scripts, name="import_scripts"),
    path("scripts/try/", script_views.try_out, name="try_script"),
    path("scripts/change/", script_views.change, name="change_script"),
    path("scripts/<int:script_id>/", script_views.edit, name="script"),
    path("scripts/<int:script_id>/export/", script_views.export, name="export_script"),
]
