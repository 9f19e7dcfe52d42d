"""What an import found, and what became of each thing."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext


class Kind(models.TextChoices):
    CHARACTER = "character", _("Character")
    LOREBOOK = "lorebook", _("Lorebook")
    CHAT = "chat", _("Chat")
    PERSONA = "persona", _("Persona")
    PRESET = "preset", _("Preset")
    SCRIPT = "script", _("Script")
    MEMORIES = "memories", _("Memories")
    SETTINGS = "settings", _("Settings")
    FILE = "file", _("File")


class Outcome(models.TextChoices):
    FOUND = "found", _("found")  # In a dry run.
    IMPORTED = "imported", _("imported")
    KNOWN = "known", _("already here")
    SKIPPED = "skipped", _("skipped")
    FAILED = "failed", _("not imported")


@dataclass(slots=True)
class Line:
    kind: str
    name: str
    entries: int = 0
    messages: int = 0
    prompts: int = 0
    file: str = ""
    outcome: str = Outcome.FOUND
    remarks: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Why it, or a part of it, could not be read.
    url: str = ""

    @property
    def is_left_out(self) -> bool:
        return self.outcome in (Outcome.SKIPPED, Outcome.FAILED)

    @property
    def kind_label(self) -> str:
        return str(Kind(self.kind).label)

    @property
    def outcome_label(self) -> str:
        return str(Outcome(self.outcome).label)

    @property
    def size(self) -> str:
        if self.messages:
            return ngettext("%(n)d message", "%(n)d messages", self.messages) % {"n": self.messages}
        if self.prompts:
            return ngettext("%(n)d prompt", "%(n)d prompts", self.prompts) % {"n": self.prompts}
        return ngettext("%(n)d entry", "%(n)d entries", self.entries) % {"n": self.entries} if self.entries else ""

    def stored(self, created: bool, url: str = "") -> None:
        self.outcome, self.url = Outcome.IMPORTED if created else Outcome.KNOWN, url


def tally(lines: Iterable[Line]) -> str:
    counts = Counter(line.outcome for line in lines)
    return ", ".join(f"{counts[outcome]:,} {outcome.label}" for outcome in Outcome if counts[outcome])
