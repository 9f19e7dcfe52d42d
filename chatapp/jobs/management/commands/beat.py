from typing import Any

from django.core.management import BaseCommand

from chatapp.jobs.standalone import run_celery


class Command(BaseCommand):
    help = "Start scheduled work. For a site with REDIS_URL, which needs one beat."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        run_celery("beat")
