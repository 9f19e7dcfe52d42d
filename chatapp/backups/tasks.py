import logging
from datetime import timedelta

from django.utils import timezone

from chatapp.backups.archive import BackupError
from chatapp.backups.rotation import back_up_daily, daily_is_due
from chatapp.jobs.models import Interrupted, Job, stopping
from chatapp.jobs.queue import JobFailed, enqueue, handler
from chatapp.jobs.schedule import every

logger = logging.getLogger(__name__)
# Whoever has just started the site is about to use it.
AFTER_START = timedelta(minutes=2)


@every(3600)
def plan_daily_backup() -> None:
    if daily_is_due():
        enqueue(make_daily_backup, owner=None, key="daily", run_after=timezone.now() + AFTER_START)


@handler
def make_daily_backup(job: Job) -> None:
    try:
        # Reporting would write inside the backup's snapshot, so only a request to stop is heeded.
        back_up_daily(lambda step: _heed_stop())
    except BackupError as error:
        logger.error("The daily backup failed. %s", error)
        raise JobFailed(str(error)) from error


def _heed_stop() -> None:
    if stopping.is_set():
        raise Interrupted
