import threading
import time

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

REPORT_SECONDS = 0.25
# Set when this process is asked to stop.
stopping = threading.Event()


class Interrupted(BaseException):
    """The worker is stopping. Like a cancellation, it passes through a handler's `except Exception`."""


class Status(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Job(models.Model):
    """Work that can wait. The row is the truth; the queue only wakes a worker."""

    # The site's own work has no owner.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="jobs")
    handler = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict, blank=True)
    key = models.CharField(max_length=500, blank=True, db_index=True)
    label = models.TextField(blank=True)
    language = models.CharField(max_length=10, default="en")
    created = models.DateTimeField(default=timezone.now)
    run_after = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    claim = models.UUIDField(null=True, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    lapses = models.PositiveSmallIntegerField(default=0)  # How often its worker has died.
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)

    result = models.JSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    finished = models.DateTimeField(null=True, blank=True)

    _next_report = 0.0

    class Meta:
        indexes = [models.Index(fields=["status", "run_after"], name="due_jobs")]
        constraints = [
            models.UniqueConstraint(
                fields=["handler", "key"], condition=Q(status="running") & ~Q(key=""), name="one_running_per_key"
            )
        ]

    def __str__(self) -> str:
        return self.label or self.handler

    @property
    def is_over(self) -> bool:
        return self.status in (Status.DONE, Status.FAILED)

    def report(self, done: int, total: int) -> None:
        """Shows progress, and is cheap to call often. A stopping worker puts the job back to wait from here."""
        if stopping.is_set():
            raise Interrupted
        self.done, self.total = done, total
        if done >= total or time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + REPORT_SECONDS
            self.claimed_row().update(done=done, total=total)

    def claimed_row(self) -> models.QuerySet["Job"]:
        """Empty once the job has passed to another worker, so that a late one overwrites nothing."""
        return Job.objects.filter(pk=self.pk, claim=self.claim)
