from django.db.models import Case, Q, QuerySet, When
from django.shortcuts import get_object_or_404

from chatapp.accounts.models import User
from chatapp.connections.models import Connection


def usable_connections(user: User) -> QuerySet[Connection]:
    """The user's own and those that an administrator shares, the default first."""
    shared = Q(shared=True, owner__is_superuser=True, owner__is_active=True)
    rank = Case(When(owner=user, is_default=True, then=0), When(owner=user, then=1), default=2)
    return Connection.objects.filter(Q(owner=user) | shared).select_related("owner").order_by(rank, "-is_default", "pk")


def default_connection(user: User) -> Connection | None:
    return usable_connections(user).first()


def access_connection(user: User, connection_id: int, *, edit: bool = False) -> Connection:
    connections = usable_connections(user)
    return get_object_or_404(connections.filter(owner=user) if edit else connections, pk=connection_id)
