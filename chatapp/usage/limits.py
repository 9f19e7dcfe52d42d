"""The monthly limits that stop paid calls."""

from datetime import date
from decimal import Decimal
from zoneinfo import ZoneInfo

from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.connections.models import Connection
from chatapp.preferences.resolve import settings_for
from chatapp.usage.figures import dollars
from chatapp.usage.models import Call
from providers.types import Problem, ProviderError


def today(user: User) -> date:
    return timezone.localdate(timezone=ZoneInfo(user.time_zone))


def spent_this_month(user: User, connection: Connection | None = None) -> Decimal:
    """Calls that are running, or that ended without a report, count by their estimates."""
    calls = Call.objects.filter(user=user, day__gte=today(user).replace(day=1))
    if connection:
        calls = calls.filter(connection=connection)
    spent: Decimal = calls.aggregate(spent=Sum("cost", default=0))["spent"]
    return spent


def own_limit(user: User) -> Decimal | None:
    return Decimal(str(settings_for(user).monthly_limit)) or None


def member_limit(user: User, connection: Connection) -> Decimal | None:
    return None if connection.owner_id == user.pk else connection.member_monthly_limit


def check_limits(user: User, connection: Connection, *, priced: bool) -> None:
    """Raises ProviderError if the user may make no more paid calls on this connection."""
    own, shared = own_limit(user), member_limit(user, connection)
    if own is not None and spent_this_month(user) >= own:
        words = _("You have reached your monthly limit of %(limit)s. Raise it in Settings, or use a free connection.")
        raise ProviderError(Problem.NO_MONEY, words % {"limit": dollars(own)})
    if shared is not None and spent_this_month(user, connection) >= shared:
        words = _(
            "You have used this month's %(limit)s on the shared connection “%(name)s”. "
            "Ask the administrator for more, or use a connection of your own."
        )
        raise ProviderError(Problem.NO_MONEY, words % {"limit": dollars(shared), "name": connection.name})
    if not priced and (own is not None or shared is not None) and _states_no_cost(connection):
        words = _(
            "A monthly limit is set, but the price of “%(name)s” is unknown, so the limit cannot be kept. "
            "The connection's owner can enter its prices, or mark it as free."
        )
        raise ProviderError(Problem.NO_MONEY, words % {"name": connection.name})


def _states_no_cost(connection: Connection) -> bool:
    """Some providers state each call's cost themselves. Only an answered call shows whether this one does."""
    answered = Call.objects.filter(connection=connection, model=connection.model, ended__isnull=False, problem="")
    return list(answered.order_by("-id").values_list("cost", flat=True)[:1]) == [None]
