class Refused(Exception):
    """An action that cannot be done now. The message is for the person who asked."""
