"""Real Celery, in whichever set-up the suite runs on."""

import pytest
import requests

from tests.support.waiting import wait_for

HOLD = """
from chatapp.jobs.queue import enqueue
from tests.jobs.handlers import hold
result = enqueue(hold, owner=User.objects.get(), folder=folder).pk
"""
LAPSE = """
from django.utils import timezone
from chatapp.jobs.models import Job
result = Job.objects.filter(pk=job, status="running").update(lease_until=timezone.now())
"""


@pytest.fixture
def held_job(site, tmp_path):
    site.cookie("alice")
    job = site.run(HOLD, folder=str(tmp_path))
    wait_for((tmp_path / "starts").exists, "a worker to take the job")
    return job


def start_worker(site):
    return site.worker.launch("worker") if hasattr(site, "worker") else site.start()


def finishes(site, job):
    return wait_for(lambda: "Done." in requests.get(f"{site.url}/jobs/{job}/", headers=site.headers()).text)


def test_ctrl_c_puts_a_running_job_back_and_the_next_start_finishes_it(site, held_job, tmp_path):
    worker = getattr(site, "worker", site)
    worker.stop()
    assert "Traceback" not in worker.log
    (tmp_path / "release").touch()
    start_worker(site)

    assert finishes(site, held_job)
    assert (tmp_path / "starts").read_text() == ".."


def test_a_killed_workers_job_is_swept_up_once_its_lease_lapses(site, held_job, tmp_path):
    getattr(site, "worker", site).kill()
    assert site.run(LAPSE, job=held_job) == 1
    (tmp_path / "release").touch()
    start_worker(site)

    assert finishes(site, held_job)
