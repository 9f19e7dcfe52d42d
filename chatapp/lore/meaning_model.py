"""Fetches the site's embedding model as a job, so that no page or turn waits for it."""

import datetime
import logging

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.jobs.models import Job, Status
from chatapp.jobs.queue import JobFailed, enqueue, handler
from memory.search import model_files, shelf

logger = logging.getLogger(__name__)

RETRY_AFTER = datetime.timedelta(minutes=30)


def ask_for_model(name: str) -> None:
    if model_files.is_off(name) or model_files.loaded(name) or model_files.weights_in(model_files.folder_of(name)):
        return
    key = f"embedding model {name}"[:500]
    unfinished = Q(status__in=(Status.WAITING, Status.RUNNING))
    lately_failed = Q(status=Status.FAILED, finished__gt=timezone.now() - RETRY_AFTER)
    if not Job.objects.filter(unfinished | lately_failed, key=key).exists():
        enqueue(fetch_model, owner=None, key=key, label=_("Downloading the model for search by meaning"), name=name)


@handler
def fetch_model(job: Job, *, name: str) -> None:
    try:
        model_files.download(name, model_files.folder_of(name))
    except model_files.NoModel as error:
        logger.warning("Search goes by words alone. %s", error)
        raise JobFailed(_("Search goes by words alone. %(reason)s") % {"reason": error}) from error
    shelf.keep_all_up()
