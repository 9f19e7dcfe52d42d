from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.urls import reverse
from django.utils import timezone, translation

from chatapp.jobs import running, tasks
from chatapp.jobs.models import Job, Status
from chatapp.jobs.queue import enqueue, run_due
from tests.jobs import handlers
from tests.support.waiting import wait_for

pytestmark = pytest.mark.django_db


def ran(job):
    run_due()
    job.refresh_from_db()
    return job


def abandon(job):
    Job.objects.filter(pk=job.pk).update(status=Status.RUNNING, lease_until=timezone.now() - timedelta(seconds=1))


def test_a_job_keeps_its_result_and_progress(bob):
    job = ran(enqueue(handlers.add, owner=bob, a=1, b=2))

    assert (job.status, job.result, job.done, job.total) == (Status.DONE, 3, 1, 1)


def test_only_marked_functions_are_run(bob):
    with pytest.raises(TypeError):
        enqueue(print, owner=bob)
    assert ran(Job.objects.create(handler="builtins.print")).status == Status.FAILED


def test_a_waiting_job_is_reused_with_the_new_time_and_arguments(alice, bob):
    first = enqueue(handlers.add, owner=bob, key="sum", run_after=timezone.now() + timedelta(hours=1), a=1, b=1)
    assert run_due() == 0

    assert enqueue(handlers.add, owner=bob, key="sum", a=2, b=2) == first
    assert enqueue(handlers.add, owner=alice, key="sum", a=0, b=0) != first
    assert ran(first).result == 4
    assert enqueue(handlers.add, owner=bob, key="sum", a=3, b=3) != first


def test_a_job_waits_for_a_running_one_with_its_key_and_holds_up_no_other(bob):
    first = enqueue(handlers.add, owner=bob, key="sum", a=1, b=1)
    Job.objects.filter(pk=first.pk).update(status=Status.RUNNING)
    second = enqueue(handlers.add, owner=bob, key="sum", a=2, b=2)
    other = enqueue(handlers.add, owner=bob, a=3, b=3)

    assert (ran(second).status, ran(other).status) == (Status.WAITING, Status.DONE)


def test_a_job_speaks_the_language_of_whoever_asked(bob):
    with translation.override("zh-hans"):
        job = enqueue(handlers.language, owner=bob)

    with translation.override("en"):
        assert ran(job).result == "zh-hans"


def test_a_crash_fails_the_job_without_showing_its_details(bob):
    job = ran(enqueue(handlers.crash, owner=bob))

    assert job.status == Status.FAILED
    assert "log" in job.error and "sk-secret" not in job.error


def test_later_puts_a_job_back(bob):
    job = ran(enqueue(handlers.put_off, owner=bob))

    assert job.status == Status.WAITING
    assert job.run_after > timezone.now()


def test_the_sweep_frees_an_abandoned_job_but_not_a_leased_one(bob):
    abandoned, leased = (enqueue(handlers.add, owner=bob, a=1, b=1) for _ in range(2))
    abandon(abandoned)
    Job.objects.filter(pk=leased.pk).update(status=Status.RUNNING, lease_until=timezone.now() + running.LEASE)

    tasks.sweep()

    assert (ran(abandoned).status, ran(leased).status) == (Status.DONE, Status.RUNNING)


def test_a_job_that_keeps_killing_its_worker_is_given_up(bob):
    job = enqueue(handlers.add, owner=bob, a=1, b=1)
    for _ in range(running.MOST_LAPSES):
        abandon(job)
        tasks.sweep()

    assert ran(job).status == Status.FAILED


def run_in_a_thread():
    try:
        return run_due()
    finally:
        connections.close_all()


@pytest.mark.django_db(transaction=True)
def test_racing_workers_run_each_job_once(bob):
    for number in range(40):
        enqueue(handlers.add, owner=bob, a=number, b=0)

    with ThreadPoolExecutor(4) as pool:
        counts = [pool.submit(run_in_a_thread) for _ in range(4)]

    assert sum(count.result() for count in counts) == 40
    assert sorted(Job.objects.values_list("result", flat=True)) == list(range(40))


@pytest.mark.django_db(transaction=True)
def test_a_lease_is_renewed_and_a_worker_that_lost_it_writes_nothing(bob, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "RENEW_SECONDS", 0.05)
    row = Job.objects.filter(pk=enqueue(handlers.hold, owner=bob, folder=str(tmp_path)).pk)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(run_in_a_thread)
        first_lease = wait_for(lambda: row.get().lease_until)
        wait_for(lambda: row.get().lease_until > first_lease)
        row.update(claim=None, status=Status.DONE, result="by another worker")
        (tmp_path / "release").touch()

    assert row.get().result == "by another worker"


def test_progress_polls_until_the_job_is_over(bob, bob_client, alice_client):
    job = enqueue(handlers.add, owner=bob, label="Adding", a=1, b=1)
    url = reverse("jobs:progress", args=[job.pk])
    assert "hx-get" in bob_client.get(url).text

    run_due()

    assert "hx-get" not in bob_client.get(url).text
    assert bob_client.get(url)["HX-Refresh"] == "true"
    assert "HX-Refresh" not in bob_client.get(url + "?stay")
    assert alice_client.get(url).status_code == 404


def test_a_failure_is_shown_in_its_own_words(bob, bob_client):
    job = ran(enqueue(handlers.refuse, owner=bob))

    assert "The file is &lt;empty&gt;." in bob_client.get(reverse("jobs:progress", args=[job.pk])).text
