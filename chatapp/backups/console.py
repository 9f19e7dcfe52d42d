"""What the two commands print."""

import time

from django.core.management.base import OutputWrapper

from chatapp.backups.archive import Manifest
from chatapp.backups.saving import Progress


def each_second(out: OutputWrapper) -> Progress:
    """Prints the current step once a second, so that quick work says nothing."""
    due = time.monotonic() + 1

    def show(step: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + 1
            out.write(f"  {step}")
            out.flush()

    return show


def contents(manifest: Manifest) -> str:
    tables = {"accounts": "accounts.user", "chats": "chats.chat", "messages": "chats.message"}
    counts = [f"{name}: {manifest.tables[label].rows:,}" for name, label in tables.items() if label in manifest.tables]
    return ", ".join([*counts, f"picture files: {manifest.pictures:,}"])
