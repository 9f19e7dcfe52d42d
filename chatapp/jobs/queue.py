"""Asking for work to be done later."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from django.conf import settings
from django.db import transaction
from django.utils import timezone, translation
from django_stubs_ext import StrOrPromise

from chatapp.accounts.models import User
from chatapp.jobs.models import Job, Status
from chatapp.jobs.running import HANDLERS, JobFailed, Later, run_next
from chatapp.jobs.waking import wake_a_worker

__all__ = ["JobFailed", "Later", "enqueue", "handler", "run_due"]

Handler = TypeVar("Handler", bound=Callable[..., Any])


def _name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


def handler(function: Handler) -> Handler:
    """Marks `function(job, **arguments)` as one that jobs may run. After a crash it is run again from the top."""
    HANDLERS[_name(function)] = function
    return function


@transaction.atomic
def enqueue(
    handler: Callable[..., Any],
    *,
    owner: User | None,
    key: str = "",
    label: StrOrPromise = "",
    run_after: datetime | None = None,
    **arguments: Any,
) -> Job:
    """A waiting job with the same key is reused, and takes the new time and arguments.

    Jobs of one handler and key never run at once.
    """
    if _name(handler) not in HANDLERS:
        raise TypeError(f"{_name(handler)} is not marked with @handler.")
    identity = {"handler": _name(handler), "owner": owner, "key": key}
    waiting = Job.objects.select_for_update().filter(**identity, status=Status.WAITING).first() if key else None
    job = waiting or Job(**identity)
    job.arguments, job.label, job.run_after = arguments, str(label), run_after or timezone.now()
    job.language = translation.get_language() or settings.LANGUAGE_CODE
    job.save()
    if job.run_after <= timezone.now():
        transaction.on_commit(wake_a_worker)
    return job


def run_due() -> int:
    """Runs every due job in this thread, those that they enqueue included, and says how many ran."""
    count = 0
    while run_next():
        count += 1
    return count
