"""Imports from the page run as jobs. Uploads wait on disk, and are removed as soon as their job is over."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import uuid4

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.accounts.models import User
from chatapp.jobs.models import Job, Status
from chatapp.jobs.queue import Later, enqueue, handler
from chatapp.jobs.schedule import every
from chatapp.moving.models import uploads_folder

UPLOAD_SECONDS = 600  # The longest that a folder may exist before its job does.


def imports() -> QuerySet[Job]:
    return Job.objects.filter(handler=f"{__name__}.{import_uploads.__name__}")


def start_import(user: User, files: Sequence["UploadedFile[Any]"], character_id: int | None = None) -> Job:
    folder = uploads_folder() / f"{user.pk}-{uuid4().hex}"
    folder.mkdir(mode=0o700, parents=True)
    for number, upload in enumerate(files):
        with (folder / str(number)).open("wb") as copy:
            copy.writelines(upload.chunks())
    names = [upload.name or _("Unnamed") for upload in files]
    label = names[0] if len(names) == 1 else ngettext("%(n)d file", "%(n)d files", len(names)) % {"n": len(names)}
    return enqueue(import_uploads, owner=user, label=label, folder=folder.name, names=names, character_id=character_id)


@handler
def import_uploads(job: Job, folder: str, names: list[str], character_id: int | None) -> list[dict[str, Any]]:
    from filelock import Timeout

    from chatapp.characters.access import usable_characters
    from chatapp.moving.importing import import_lock, import_paths

    assert job.owner
    paths = [(uploads_folder() / folder / str(number), name) for number, name in enumerate(names)]
    character = usable_characters(job.owner).filter(pk=character_id or 0).first()
    try:
        with import_lock(job.owner).acquire(blocking=False):
            lines = import_paths(job.owner, paths, character=character, progress=job.report)
    except Timeout:
        raise Later(2) from None
    shutil.rmtree(uploads_folder() / folder, ignore_errors=True)
    return [asdict(line) for line in lines]


@every(600)
def remove_abandoned_uploads() -> None:
    """Those of jobs that failed. A backup may hold keys."""
    folders = [folder for folder in uploads_folder().glob("*") if folder.stat().st_mtime < time.time() - UPLOAD_SECONDS]
    needed = {job.arguments["folder"] for job in imports().filter(status__in=(Status.WAITING, Status.RUNNING))}
    for folder in folders:
        if folder.name not in needed:
            shutil.rmtree(folder, ignore_errors=True)
