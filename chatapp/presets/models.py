from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from chatapp.prompt.values import MARKERS, STANDARD_PROMPTS, PresetPrompt, PromptList


def is_marker(identifier: str) -> bool:
    """Whether the prompt only marks a place for the card, the lore or the chat, and has no text of its own."""
    return identifier in MARKERS


def prompt_row(prompt: PresetPrompt, *, name: str = "", enabled: bool = True) -> dict[str, Any]:
    """A prompt as `Preset.prompts` stores it."""
    stored = {"identifier": str(prompt.identifier), "triggers": list(prompt.triggers)}
    return asdict(prompt) | stored | {"name": name, "enabled": enabled}


def standard_rows() -> list[dict[str, Any]]:
    return [prompt_row(prompt) for prompt in STANDARD_PROMPTS]


class Preset(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="presets")
    name = models.CharField(max_length=200)
    is_default = models.BooleanField(default=False)
    sampling = models.JSONField(default=dict, blank=True)  # Only what is set, by the names of ChatRequest.sampling.
    stop = models.JSONField(default=list, blank=True)
    context = models.PositiveIntegerField(null=True, blank=True)
    # In the row, not a table of their own, so that a turn reads its preset with no further query.
    prompts = models.JSONField(default=standard_rows, blank=True)
    wording = models.JSONField(default=dict, blank=True)  # The texts of PromptList that differ from the standard.
    extra = models.JSONField(default=dict, blank=True, editable=False)  # Fields of an imported preset, kept for export.
    fingerprint = models.CharField(max_length=64, blank=True, editable=False)  # Of what it was imported from.

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("presets:detail", args=[self.pk])

    @property
    def prompt_list(self) -> PromptList:
        prompts = tuple(
            PresetPrompt(
                row["identifier"],
                row["text"],
                row["role"],
                row["depth"],
                row["order"],
                tuple(row["triggers"]),
                row["forbid_overrides"],
            )
            for row in self.prompts
            if row["enabled"]
        )
        return PromptList(prompts, **self.wording)


class Place(models.TextChoices):
    INPUT = "input", _("My messages")
    OUTPUT = "output", _("Replies")
    LORE = "lore", _("Lore")
    THINKING = "thinking", _("Thinking")


class Stage(models.TextChoices):
    DISPLAY = "display", _("Only what I see")
    PROMPT = "prompt", _("Only what the model is sent")
    BOTH = "both", _("Both, keeping the original")
    STORE = "store", _("The message itself, for good")


class PatternMacros(models.IntegerChoices):
    NONE = 0, _("Are plain text")
    RAW = 1, _("Expand, as a pattern")
    ESCAPED = 2, _("Expand, matched literally")


class Script(models.Model):
    """A find-and-replace rule. It belongs to a preset, to a card or, with neither, to all its owner's chats."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="scripts")
    preset = models.ForeignKey(Preset, models.CASCADE, null=True, blank=True, related_name="scripts")
    character = models.ForeignKey("characters.Character", models.CASCADE, null=True, blank=True, related_name="scripts")
    position = models.PositiveIntegerField(default=0)
    name = models.CharField(max_length=200)
    enabled = models.BooleanField(default=True)
    find = models.TextField()
    replacement = models.TextField(blank=True)
    trim = models.JSONField(default=list, blank=True)
    places = models.JSONField(default=list)
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.DISPLAY)
    run_on_edit = models.BooleanField(default=True)
    pattern_macros = models.PositiveSmallIntegerField(choices=PatternMacros, default=PatternMacros.NONE)
    min_depth = models.PositiveIntegerField(null=True, blank=True)
    max_depth = models.PositiveIntegerField(null=True, blank=True)
    gave_up = models.BooleanField(default=False, editable=False)  # It has hit a limit since it was last edited.
    extra = models.JSONField(default=dict, blank=True, editable=False)  # Fields of an imported script, kept for export.
    fingerprint = models.CharField(max_length=64, blank=True, editable=False)

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("presets:script", args=[self.pk])
