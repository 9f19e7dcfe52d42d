class BadFile(ValueError):
    """A file that cannot be used. The message names the cause, for the person who brought it."""


class NotACard(BadFile):
    """A file with no card in it. It may be a good file of another kind."""


class BadPicture(BadFile):
    """A picture that cannot be decoded."""
