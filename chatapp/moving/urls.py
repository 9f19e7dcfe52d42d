from django.urls import path

from chatapp.moving import views

app_name = "moving"
urlpatterns = [
    path("import/", views.import_page, name="import"),
    path("import/<int:job_id>/", views.report, name="report"),
    path("export/", views.export_all, name="export_all"),
    path("chats/<int:chat_id>/export/", views.export_chat, name="export_chat"),
]
