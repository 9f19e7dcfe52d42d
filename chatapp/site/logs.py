"""Log lines in which users' text can neither forge a line nor drive the terminal."""

import logging
import re

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Invitation, reset and first-run links are as good as passwords.
LINK_SECRETS = re.compile(r"(/join/|/reset/|[?&]token=)[^\s\"]+")


def _plain(text: str) -> str:
    return CONTROLS.sub(lambda match: ascii(match[0])[1:-1], LINK_SECRETS.sub(r"\1…", text))


class PlainFormatter(logging.Formatter):
    """Only the first line of a record starts at the margin."""

    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def formatMessage(self, record: logging.LogRecord) -> str:
        return _plain(super().formatMessage(record))

    def format(self, record: logging.LogRecord) -> str:
        return "\n    ".join(_plain(line) for line in super().format(record).split("\n"))
