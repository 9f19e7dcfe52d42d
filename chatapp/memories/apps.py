from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "chatapp.memories"

    def ready(self) -> None:
        from chatapp.memories import recall_cleanup  # noqa: F401
