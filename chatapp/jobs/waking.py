import logging
import threading

from django.conf import settings

logger = logging.getLogger(__name__)

embedded_worker_runs = threading.Event()


def wake_a_worker() -> None:
    """Only a shortcut: if no worker hears it, the next sweep finds the job."""
    if settings.EMBEDDED and not embedded_worker_runs.is_set():
        return
    from kombu.exceptions import OperationalError

    from chatapp.jobs.celery import work

    try:
        work.apply_async(retry=False)
    except OperationalError as error:
        logger.warning("Could not wake a worker: %s", error)
