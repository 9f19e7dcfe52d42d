from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from chatapp.accounts.actions import ask_to_erase
from chatapp.accounts.models import Invitation, User
from chatapp.jobs.schedule import every


@every(3600)
def tidy() -> None:
    SessionStore.clear_expired()
    Invitation.objects.filter(expires__lt=timezone.now()).delete()
    AccessAttempt.objects.filter(attempt_time__lt=timezone.now() - settings.AXES_COOLOFF_TIME).delete()
    # A deletion that failed is tried until it is done.
    for user_id in User.objects.filter(leaving=True).values_list("pk", flat=True):
        ask_to_erase(user_id)
