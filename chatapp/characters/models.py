from django.conf import settings
from django.db import models


class Character(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="characters")
    shared = models.BooleanField(default=False)
    name = models.CharField(max_length=200)
    nickname = models.CharField(max_length=200, blank=True)
    picture = models.CharField(max_length=100, blank=True)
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
    tags = models.JSONField(default=list, blank=True)
    books = models.ManyToManyField("lorebook.Book", blank=True, related_name="characters")

    def __str__(self) -> str:
        return self.name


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
