"""What memory needs to know of a chat's set-up."""

from chatapp.turns.setup import Setup


def extraction_is_on(setup: Setup) -> bool:
    if setup.connection is None:
        return False
    return setup.settings.extraction == "on" or (setup.settings.extraction != "off" and setup.connection.free)


def speakers(setup: Setup) -> tuple[str, str]:
    return setup.user_name, setup.char_name
