from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from chatapp.characters.listing import blurb_of, search_text_of
from chatapp.characters.pictures import Pictured


class Character(Pictured):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="characters")
    shared = models.BooleanField(default=False)
    name = models.CharField(max_length=200)
    nickname = models.CharField(max_length=200, blank=True)
    description = models.TextField(blank=True)
    personality = models.TextField(blank=True)
    scenario = models.TextField(blank=True)
    greetings = models.JSONField(default=list, blank=True)
    examples = models.TextField(blank=True)
    system_prompt = models.TextField(blank=True)
    post_history_instructions = models.TextField(blank=True)
    depth_prompt = models.TextField(blank=True)
    depth_prompt_depth = models.PositiveSmallIntegerField(default=4)
    depth_prompt_role = models.CharField(max_length=10, default="system")
    creator_notes = models.TextField(blank=True)
    character_version = models.CharField(max_length=200, blank=True)
    creator = models.CharField(max_length=200, blank=True)
    tags = models.JSONField(default=list, blank=True)
    books = models.ManyToManyField("lorebook.Book", blank=True, related_name="characters")

    created = models.DateTimeField(default=timezone.now)
    # Of the file that it was imported from, so that importing it again makes no copy.
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True, editable=False)
    # Derived on saving, so that the gallery reads none of the long texts.
    blurb = models.CharField(max_length=200, blank=True, editable=False)
    search_text = models.TextField(blank=True, editable=False)

    picture_route = "characters:picture"

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **options: Any) -> None:
        self.blurb = blurb_of(self.creator_notes or self.description or self.personality, self.char_name)
        self.search_text = search_text_of(self.tags, self.name, self.nickname, self.creator, self.blurb)
        if options.get("update_fields"):
            options["update_fields"] = {*options["update_fields"], "blurb", "search_text"}
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        return reverse("characters:detail", args=[self.pk])

    @property
    def char_name(self) -> str:
        return self.nickname or self.name

    @property
    def macro_fields(self) -> dict[str, str]:
        """The card's part of `Scope.fields`."""
        return {
            "description": self.description,
            "personality": self.personality,
            "scenario": self.scenario,
            "mesExamples": self.examples,
            "charPrompt": self.system_prompt,
            "charInstruction": self.post_history_instructions,
            "charDepthPrompt": self.depth_prompt,
            "creatorNotes": self.creator_notes,
            "charVersion": self.character_version,
        }


class CardRemainder(models.Model):
    """An imported card as it was written, so that an export loses nothing. It can be large, and no turn reads it."""

    character = models.OneToOneField(Character, models.CASCADE, primary_key=True, related_name="remainder")
    document = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Original of character {self.character_id}"


class CharacterChoices(models.Model):
    """What one user chose for one character. Kept apart from the card, which may be shared."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="character_choices")
    character = models.ForeignKey(Character, models.CASCADE, related_name="choices")
    favourite = models.BooleanField(default=False)
    scripts_allowed = models.BooleanField(default=False)
    persona = models.ForeignKey("personas.Persona", models.SET_NULL, null=True, blank=True, related_name="+")
    preset = models.ForeignKey("presets.Preset", models.SET_NULL, null=True, blank=True, related_name="+")
    connection = models.ForeignKey("connections.Connection", models.SET_NULL, null=True, blank=True, related_name="+")
    overrides = models.JSONField(default=dict, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "character"], name="one_choice_per_character")]

    def __str__(self) -> str:
        return f"Choices for character {self.character_id}"
