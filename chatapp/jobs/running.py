"""Claiming a job, holding its lease while it runs, and freeing the jobs of workers that died."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from importlib import import_module
from typing import Any

from django.db import DatabaseError, IntegrityError, InterfaceError, OperationalError, connection, transaction
from django.db.models import Exists, F, OuterRef
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from chatapp.jobs.models import Interrupted, Job, Status

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=30)
RENEW_SECONDS = 5
MOST_LAPSES = 3
HANDLERS: dict[str, Callable[..., Any]] = {}
running_here: set[int] = set()


class JobFailed(Exception):
    """Ends a job, with words that its owner will read."""


class Later(Exception):
    """Puts a job back to wait."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


def run_next() -> bool:
    """Runs the job that has been due longest. False if there is none."""
    job = _claim()
    if job is None:
        return False
    with _leased(job), translation.override(job.language):
        outcome = _outcome(job)
        job.claimed_row().update(**outcome, claim=None, lease_until=None)
    return True


def _claim() -> Job | None:
    same_key = Job.objects.filter(status=Status.RUNNING, handler=OuterRef("handler"), key=OuterRef("key"))
    due = Job.objects.filter(status=Status.WAITING, run_after__lte=timezone.now())
    free = due.filter(~Exists(same_key.exclude(key=""))).order_by("run_after", "pk")
    for pk in free.values_list("pk", flat=True)[:20]:
        claim = uuid.uuid4()
        try:
            with transaction.atomic():
                if due.filter(pk=pk).update(status=Status.RUNNING, claim=claim, lease_until=timezone.now() + LEASE):
                    return Job.objects.get(pk=pk)
        except IntegrityError:
            continue  # Another worker has just taken one with the same key.
    return None


def _outcome(job: Job) -> dict[str, Any]:
    try:
        import_module(job.handler.rpartition(".")[0])
        result = HANDLERS[job.handler](job, **job.arguments)
    except Interrupted:
        return {"status": Status.WAITING}
    except Later as later:
        return {"status": Status.WAITING, "run_after": timezone.now() + timedelta(seconds=later.seconds)}
    except JobFailed as failure:
        return _failed(str(failure))
    except Exception as error:
        logger.exception("Job %s (%s) failed", job.pk, job.handler)
        # The database was away or full, which is no fault of the job's.
        if isinstance(error, OperationalError | InterfaceError) and job.lapses + 1 < MOST_LAPSES:
            return {"status": Status.WAITING, "run_after": timezone.now() + LEASE, "lapses": job.lapses + 1}
        return _failed(_("Something went wrong. The server's log has the details."))
    return {"status": Status.DONE, "result": result, "finished": timezone.now()}


def _failed(words: str) -> dict[str, Any]:
    return {"status": Status.FAILED, "error": words, "finished": timezone.now()}


@contextmanager
def _leased(job: Job) -> Iterator[None]:
    over = threading.Event()

    def renew() -> None:
        while not over.wait(RENEW_SECONDS):
            try:
                job.claimed_row().update(lease_until=timezone.now() + LEASE)
            except DatabaseError as error:
                logger.warning("Could not renew the lease of job %s: %s", job.pk, error)
            finally:
                connection.close()

    running_here.add(job.pk)
    threading.Thread(target=renew, name=f"lease-{job.pk}", daemon=True).start()
    try:
        yield
    finally:
        over.set()
        running_here.discard(job.pk)


def free_abandoned() -> None:
    """Puts jobs whose lease has lapsed back to wait. One that keeps killing its worker fails instead."""
    # After the machine has slept, a lease may have lapsed on a job that is alive in this very process.
    lapsed = Job.objects.filter(status=Status.RUNNING, lease_until__lt=timezone.now()).exclude(pk__in=set(running_here))
    if lapsed.exists():
        words = _("The server stopped several times in the middle of this, so it was given up.")
        lapsed.filter(lapses__gte=MOST_LAPSES - 1).update(**_failed(words), claim=None)
        lapsed.update(status=Status.WAITING, claim=None, lapses=F("lapses") + 1)
