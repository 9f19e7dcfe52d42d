from django.urls import path

from chatapp.memories import chat_views, views

app_name = "memories"
urlpatterns = [
    path("", views.story_list, name="list"),
    path("stories/<int:story_id>/", views.story_page, name="story"),
    path("stories/<int:story_id>/export/", views.export, name="export"),
    path("stories/<int:story_id>/erase/", views.erase, name="erase"),
    path("facts/<int:fact_id>/", views.fact_row, name="fact"),
    path("facts/<int:fact_id>/edit/", views.edit_fact, name="edit_fact"),
    path("messages/<int:message_id>/", views.remember, name="remember"),
    path("chats/<int:chat_id>/", views.chat_page, name="chat"),
    path("chats/<int:chat_id>/notices/", chat_views.notices, name="notices"),
    path("chats/<int:chat_id>/answer/", chat_views.answer, name="answer"),
    path("chats/<int:chat_id>/summary/", chat_views.save_summary, name="summary"),
]
