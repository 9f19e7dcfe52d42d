"""Celery's worker and beat as threads of the web process."""

import threading
import time

import celery.beat
import celery.worker.state

from chatapp.jobs.celery import app
from chatapp.jobs.models import stopping
from chatapp.jobs.running import running_here
from chatapp.jobs.waking import embedded_worker_runs

PATIENCE_SECONDS = 10


class EmbeddedCelery:
    def __init__(self) -> None:
        worker = app.WorkController(
            hostname="embedded", without_heartbeat=True, without_mingle=True, without_gossip=True
        )
        self._beat = celery.beat.Service(app, scheduler_cls=app.conf.beat_scheduler)
        embedded_worker_runs.set()
        threading.Thread(target=worker.start, name="worker", daemon=True).start()
        threading.Thread(target=self._beat.start, name="beat", daemon=True).start()

    def stop(self) -> None:
        """Waits only for running jobs: the queue holds nothing that the database does not."""
        stopping.set()
        embedded_worker_runs.clear()
        celery.worker.state.should_stop = 0  # type: ignore[assignment]
        self._beat.stop()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while running_here and time.monotonic() < deadline:
            time.sleep(0.05)
