class BadFile(ValueError):
    """A file that cannot be used. The message names the cause, for the person who brought it."""
