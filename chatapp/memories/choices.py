"""What memory needs to know of a chat's set-up."""

from django.utils.translation import gettext as _

from chatapp.chats.errors import Refused
from chatapp.turns.setup import Setup
from chatapp.usage.estimates import is_warm


def extraction_is_on(setup: Setup) -> bool:
    if setup.connection is None:
        return False
    return setup.settings.extraction == "on" or (setup.settings.extraction != "off" and setup.connection.free)


def prefix_is_warm(setup: Setup) -> bool:
    """Side calls are always laid out as a ledger, so a chat in the other layout has cached nothing for them."""
    return setup.settings.layout == "ledger" and is_warm(setup.chat, setup.require_connection())


def paid_model(setup: Setup) -> str:
    """Whom a call would pay now. Empty if nobody."""
    connection = setup.connection
    return f"{connection.pk} {connection.model}" if connection and not connection.free else ""


def check_payee(setup: Setup, agreed: str | None) -> None:
    """Work that a person asked for at one model's price does not go on at another's."""
    if agreed is not None and paid_model(setup) not in ("", agreed):
        raise Refused(_("The chat's model has changed, so this stopped. Ask again to go on at the new model's price."))


def speakers(setup: Setup) -> tuple[str, str]:
    return setup.user_name, setup.char_name
