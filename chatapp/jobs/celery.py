"""The Celery application. Its messages hold no work, only a nudge to look in the database."""

import os
import ssl
from datetime import UTC, datetime
from typing import Any

from celery import Celery
from celery.signals import setup_logging, worker_shutting_down
from django.conf import settings
from django.db import connections
from django.utils.module_loading import autodiscover_modules

from chatapp.jobs.models import stopping
from chatapp.jobs.running import run_next
from chatapp.jobs.schedule import SCHEDULE
from chatapp.jobs.waking import wake_a_worker

THREADS = 4
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

os.environ["CELERY_SKIP_CHECKS"] = "1"
autodiscover_modules("tasks")

app = Celery("longtale")
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options={"polling_interval": 0.2}
    if settings.EMBEDDED
    else {"global_keyprefix": f"{settings.SITE_KEY}:", "socket_connect_timeout": 2, "max_retries": 0},
    # Left alone, Celery would accept any certificate.
    broker_use_ssl=settings.REDIS_URL.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    # Jobs mostly wait on a provider, so threads suffice, and they share one embedding model.
    worker_pool="threads",
    worker_concurrency=THREADS,
    worker_prefetch_multiplier=0,
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        name: {
            "task": "chore",
            "args": [name],
            "schedule": seconds,
            "last_run_at": LONG_AGO,
            "options": {"expires": max(seconds, 60)},
        }
        for name, (seconds, _function) in SCHEDULE.items()
    },
)


@app.task(name="work")
def work() -> None:
    """One job at a time, so that a long backlog takes turns with the chores."""
    try:
        if not stopping.is_set() and run_next():
            wake_a_worker()
    finally:
        connections.close_all()


@app.task(name="chore")
def chore(name: str) -> None:
    try:
        if not stopping.is_set():
            SCHEDULE[name][1]()
    finally:
        connections.close_all()


@setup_logging.connect
def keep_the_sites_logging(**kwargs: Any) -> None:
    """With a receiver here, Celery leaves logging alone."""


@worker_shutting_down.connect
def ask_jobs_to_stop(**kwargs: Any) -> None:
    stopping.set()
