from django.apps import AppConfig, apps
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from chatapp.reading import search_index


class ReadingConfig(AppConfig):
    name = "chatapp.reading"

    def ready(self) -> None:
        connection_created.connect(search_index.register_function)
        post_migrate.connect(search_index.restore_after_migrating, sender=apps.get_app_config("chats"))
