from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from chatapp.accounts.requests import SignedInRequest
from chatapp.jobs.access import access_job
from chatapp.jobs.models import Status


@require_safe
def progress(request: SignedInRequest, job_id: int) -> HttpResponse:
    job = access_job(request.user, job_id)
    response = render(request, "jobs/progress.html", {"job": job, "stay": "stay" in request.GET})
    if job.is_over:
        response["HX-Trigger"] = "job-over"
    if job.status == Status.DONE and "stay" not in request.GET:
        response["HX-Refresh"] = "true"
    return response
