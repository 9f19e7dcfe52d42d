from django.db.models import Q
from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.jobs.models import Job


def access_job(user: User, job_id: int) -> Job:
    """One's own job, or for an administrator one of the site's."""
    reachable = Q(owner=user) | Q(owner=None) if user.is_superuser else Q(owner=user)
    return get_object_or_404(Job.objects.defer("arguments"), reachable, pk=job_id)
