from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.connections.models import Connection
from providers.prices import copy_listing
from providers.profiles import PROFILES


def add_connection(
    owner: User,
    *,
    provider: str,
    base_url: str,
    model: str,
    key: str = "",
    free: bool = False,
    context: int | None = None,
) -> Connection:
    if provider not in PROFILES:
        words = _("There is no provider called “%(name)s”. Choose one of: %(names)s.")
        raise ValidationError(words % {"name": provider, "names": ", ".join(PROFILES)})
    connection = Connection(
        owner=owner,
        provider=provider,
        base_url=base_url or PROFILES[provider].base_url,
        model=model,
        free=free,
        chosen_context=context,
    )
    connection.set_key(key)
    return save_connection(connection)


def save_connection(connection: Connection) -> Connection:
    """A person's first connection is their default."""
    connection.name = connection.name or (connection.model.rpartition("/")[2] or connection.profile.label)[:100]
    connection.listing = copy_listing(connection.profile, connection.base_url, connection.model)
    others = Connection.objects.filter(owner=connection.owner).exclude(pk=connection.pk)
    with transaction.atomic():
        if connection.is_default:
            others.update(is_default=False)
        elif connection.pk is None:
            connection.is_default = not others.exists()
        connection.save()
    return connection


def update_listing(connection: Connection) -> None:
    connection.listing = copy_listing(connection.profile, connection.base_url, connection.model)
    Connection.objects.filter(pk=connection.pk, model=connection.model).update(listing=connection.listing)
