from datetime import timedelta

from django.utils import timezone

from chatapp.jobs.models import Job, Status
from chatapp.jobs.running import free_abandoned
from chatapp.jobs.schedule import every
from chatapp.jobs.waking import wake_a_worker

KEPT_FOR = timedelta(days=30)


@every(2)
def sweep() -> None:
    free_abandoned()
    due = Job.objects.filter(status=Status.WAITING, run_after__lte=timezone.now())
    for _job in due.values("pk")[:4]:
        wake_a_worker()


@every(24 * 3600)
def forget_old_jobs() -> None:
    Job.objects.filter(finished__lt=timezone.now() - KEPT_FOR).delete()
