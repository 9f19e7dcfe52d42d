"""Opening and closing accounts."""

from axes.models import AccessAttempt
from django.contrib.sessions.models import Session
from django.db import transaction
from django.http import Http404

from chatapp.accounts.models import Invitation, User
from chatapp.characters.actions import add_starters
from chatapp.characters.sharing import hand_over_all
from chatapp.jobs.models import Job
from chatapp.jobs.queue import enqueue, handler
from chatapp.personas.models import Persona


@transaction.atomic
def open_account(user: User, invitation: Invitation | None = None) -> User:
    """Saves a new user, with what a first chat needs. The invitation is used up, or was by someone quicker."""
    if invitation and not invitation.delete()[0]:
        raise Http404
    user.save()
    Persona.objects.create(owner=user, name=user.username, is_default=True)
    add_starters(user)
    return user


@transaction.atomic
def deactivate(user: User) -> None:
    user.is_active = False
    user.save(update_fields=["is_active"])
    # Otherwise they would work again once the account does.
    theirs = [row.pk for row in Session.objects.iterator() if row.get_decoded().get("_auth_user_id") == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def is_last_administrator(user: User) -> bool:
    return user.is_superuser and not User.objects.filter(is_superuser=True, is_active=True).exclude(pk=user.pk).exists()


@transaction.atomic
def close_account(user: User) -> None:
    """Shuts the person out now. Years of chats take a while to delete, so a job does that."""
    deactivate(user)
    User.objects.filter(pk=user.pk).update(leaving=True)
    Job.objects.filter(owner=user).delete()
    ask_to_erase(user.pk)


def ask_to_erase(user_id: int) -> None:
    enqueue(erase_account, owner=None, key=f"erase:{user_id}", user_id=user_id)


@handler
def erase_account(job: Job, user_id: int) -> None:
    user = User.objects.filter(pk=user_id, leaving=True).first()
    if user is None:
        return
    hand_over_all(user)
    # Piece by piece, so that other people's replies never wait long for the database.
    pieces = [*user.chats.only("pk"), *user.stores.only("pk"), *user.own_books.only("pk")]
    for count, piece in enumerate(pieces):
        job.report(count, len(pieces))
        piece.delete()
    AccessAttempt.objects.filter(username=user.username).delete()
    user.delete()
