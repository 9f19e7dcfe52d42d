from django.conf import settings
from django.db.models import Case, Q, QuerySet, When
from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.connections.models import Connection
from chatapp.site.queries import CompiledOnce


def usable_connections(user: User | int) -> QuerySet[Connection]:
    """The user's own and those that an administrator shares, the default first."""
    shared = Q(shared=True, owner__is_superuser=True, owner__is_active=True)
    chosen = Connection.default_of_members.through.objects.filter(user=user).values("connection")
    rank = Case(
        When(owner=user, is_default=True, then=0), When(pk__in=chosen, then=1), When(owner=user, then=2), default=3
    )
    return Connection.objects.filter(Q(owner=user) | shared).select_related("owner").order_by(rank, "-is_default", "pk")


def default_connection(user: User) -> Connection | None:
    return _first_usable.first(user.pk)


def access_connection(user: User, connection_id: int, *, edit: bool = False) -> Connection:
    connections = usable_connections(user)
    return get_object_or_404(connections.filter(owner=user) if edit else connections, pk=connection_id)


def may_run_builtin(user: User) -> bool:
    """It reads this machine's files and takes its memory, and lives in the one process of the embedded set-up."""
    return bool(settings.EMBEDDED) and user.is_superuser


@CompiledOnce
def _first_usable(user_id: int) -> QuerySet[Connection]:
    return usable_connections(user_id)[:1]
