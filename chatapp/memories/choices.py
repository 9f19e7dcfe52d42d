"""What the user has agreed to."""

from chatapp.turns.setup import Setup


def extraction_is_on(setup: Setup) -> bool:
    if setup.connection is None:
        return False
    return setup.settings.extraction == "on" or (setup.settings.extraction == "ask" and setup.connection.free)
