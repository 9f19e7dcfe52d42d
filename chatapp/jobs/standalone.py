"""Celery's worker and beat as processes of their own, beside Redis."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connections

from chatapp.site.preparing import prepare_site


def run_celery(role: str, *options: str) -> None:
    if settings.EMBEDDED:
        raise CommandError(f"Without REDIS_URL the site runs its own {role}, so there is nothing to start.")
    from celery.signals import after_task_publish, task_received

    from chatapp.jobs.celery import app

    prepare_site(print)
    connections.close_all()

    def show_a_pulse(**signal: Any) -> None:
        """Beat sends the sweep every few seconds, so a health check need only look at this file's age."""
        with suppress(OSError):
            (settings.DATA_DIR / f"{role}.alive").touch()

    (task_received if role == "worker" else after_task_publish).connect(show_a_pulse, weak=False)
    print(f"Longtale's {role} is running. Ctrl-C stops it.", flush=True)
    app.start(["--quiet", role, *options])
