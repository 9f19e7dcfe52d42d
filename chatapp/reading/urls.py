from django.urls import path

from chatapp.reading.views import chat, finding, settings, shelf

app_name = "reading"
urlpatterns = [
    path("", shelf.home, name="home"),
    path("search/", finding.search_page, name="search"),
    path("messages/<int:message_id>/", finding.jump, name="message"),
    path("chats/start/<int:character_id>/", shelf.start, name="start"),
    path("chats/<int:chat_id>/", chat.chat_page, name="chat"),
    path("chats/<int:chat_id>/branches/", finding.branches, name="branches"),
    path("chats/<int:chat_id>/lore/", chat.resident_lore, name="lore"),
    path("chats/<int:chat_id>/lore/<int:entry_id>/release/", chat.release, name="release"),
    path("chats/<int:chat_id>/settings/", settings.chat_settings, name="settings"),
    path("chats/<int:chat_id>/shelve/", shelf.shelve, name="shelve"),
    path("chats/<int:chat_id>/delete/", shelf.delete, name="delete"),
]
