"""Handlers that a server process can import too."""

from pathlib import Path

from django.utils.translation import get_language

from chatapp.jobs.queue import JobFailed, Later, handler
from tests.support.waiting import wait_for


@handler
def add(job, a, b):
    job.report(1, 1)
    return a + b


@handler
def language(job):
    return get_language()


@handler
def refuse(job):
    raise JobFailed("The file is <empty>.")


@handler
def crash(job):
    raise RuntimeError("sk-secret")


@handler
def put_off(job):
    raise Later(60)


@handler
def hold(job, folder):
    """Counts its starts in a file, then reports progress until it is released."""
    with Path(folder, "starts").open("a") as starts:
        starts.write(".")
    wait_for(lambda: job.report(1, 2) or Path(folder, "release").exists())
    return "released"
