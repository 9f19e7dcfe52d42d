from typing import Any

from django.core.management import BaseCommand

from chatapp.site.preparing import prepare_site


class Command(BaseCommand):
    help = "Generate secrets, migrate the database and collect static files, as starting the site does."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        prepare_site(self.stdout.write)
