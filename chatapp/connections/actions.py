from pathlib import PureWindowsPath

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.connections.downloads import start_download
from chatapp.connections.fields import AddressField, KeyField
from chatapp.connections.models import Connection
from providers.builtin import servers
from providers.builtin.names import parse_name
from providers.prices import copy_listing
from providers.profiles import BUILTIN, PROFILES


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
    if provider != BUILTIN.name:
        base_url = AddressField().clean(base_url or PROFILES[provider].base_url)
    connection = Connection(
        owner=owner,
        provider=provider,
        base_url=base_url,
        model=model or PROFILES[provider].suggested_model,
        free=free,
        chosen_context=context,
    )
    connection.set_key(KeyField(required=False).clean(key))
    return save_connection(connection)


def save_connection(connection: Connection) -> Connection:
    """A person's first connection is their default. The built-in model's download begins here."""
    connection.name = connection.name or name_for(connection)
    connection.free = connection.free or connection.is_builtin
    connection.listing = copy_listing(connection.profile, connection.base_url, connection.model)
    if connection.pk is None:
        connection.is_default = not Connection.objects.filter(owner=connection.owner).exists()
    if connection.is_builtin and parse_name(connection.model) is None:
        connection.model_file = connection.model
    with transaction.atomic():
        connection.save()
        if connection.awaits_download and parse_name(connection.model):
            start_download(connection)
    return connection


def name_for(connection: Connection) -> str:
    return (PureWindowsPath(connection.model).name.removesuffix(".gguf") or connection.profile.label)[:100]


@transaction.atomic
def make_default(user: User, connection: Connection) -> None:
    Connection.objects.filter(owner=user).update(is_default=Q(pk=connection.pk))
    Connection.default_of_members.through.objects.filter(user=user).delete()
    if connection.owner_id != user.pk:
        connection.default_of_members.add(user)


def delete_connection(connection: Connection) -> None:
    """Its chats fall back on the default. A downloaded file stays, since another connection may want it."""
    connection.delete()
    if connection.is_builtin:
        servers.stop_idle()


def update_listing(connection: Connection) -> None:
    connection.listing = copy_listing(connection.profile, connection.base_url, connection.model)
    Connection.objects.filter(pk=connection.pk, model=connection.model).update(listing=connection.listing)
