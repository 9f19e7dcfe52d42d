"""The job that fetches a built-in model's file."""

from django.conf import settings
from django.utils.translation import gettext as _

from chatapp.connections.models import Connection
from chatapp.jobs.models import Job
from chatapp.jobs.queue import JobFailed, enqueue, handler
from providers.builtin.files import DownloadError, download

STEPS = 1000


def _key(connection: Connection) -> str:
    return f"model:{connection.pk}:{connection.model}"


def latest_download(connection: Connection) -> Job | None:
    return Job.objects.filter(owner=connection.owner_id, key=_key(connection)).order_by("pk").last()


def start_download(connection: Connection) -> None:
    job = latest_download(connection)
    if job is None or job.is_over:
        enqueue(
            download_model,
            owner=connection.owner,
            key=_key(connection),
            label=_("Downloading %(name)s") % {"name": connection.model},
            connection_id=connection.pk,
            name=connection.model,
        )


@handler
def download_model(job: Job, connection_id: int, name: str) -> None:
    wanting = Connection.objects.filter(pk=connection_id, model=name)

    def report(share: float) -> None:
        job.report(int(share * STEPS), STEPS)
        if not wanting.exists():
            raise JobFailed(_("The model is no longer wanted."))

    try:
        file = download(name, settings.MODELS_DIR, report)
    except DownloadError as error:
        raise JobFailed(str(error)) from None
    # Relative, so that the data folder can move.
    wanting.update(model_file=file.resolve().relative_to(settings.MODELS_DIR.resolve()).as_posix())
