from typing import Any

from django.core.management import BaseCommand

from chatapp.jobs.standalone import run_celery


class Command(BaseCommand):
    help = "Run background jobs. For a site with REDIS_URL, which may have several workers."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        run_celery("worker", "--pool=threads", "--without-heartbeat", "--without-mingle", "--without-gossip")
