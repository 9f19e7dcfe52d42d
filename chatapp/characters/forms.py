from typing import Any, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from chatapp.characters.document import split_tags
from chatapp.characters.fields import DEEPEST, ROLES, ProseField
from chatapp.characters.models import Character, CharacterChoices
from chatapp.connections.access import usable_connections
from chatapp.personas.access import usable_personas
from chatapp.presets.access import usable_presets


class TagsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value


class GreetingsField(forms.Field):
    widget = forms.MultipleHiddenInput  # It reads every value of its name. The template draws the boxes.

    def clean(self, value: Any) -> list[str]:
        return [ProseField().clean(text) for text in value or () if text.strip()]


class CharacterForm(forms.ModelForm[Character]):
    name = forms.CharField(label=_("Name"), max_length=200)
    tags = TagsField(label=_("Tags"), required=False, help_text=_("Separated by commas."))
    description = ProseField(
        label=_("Description"),
        rows=8,
        help_text=_("Who they are and how they speak. Write {{char}} for their name and {{user}} for yours."),
    )
    personality = ProseField(label=_("Personality"), rows=2)
    scenario = ProseField(label=_("Scenario"), help_text=_("Where the story stands when it begins."))
    greetings = GreetingsField(required=False)
    examples = ProseField(
        label=_("Example dialogue"),
        rows=6,
        help_text=_("Begin each example with <START>, and each turn with {{user}}: or {{char}}:."),
    )
    system_prompt = ProseField(
        label=_("System prompt"), help_text=_("Replaces the preset's main prompt, for which {{original}} stands.")
    )
    post_history_instructions = ProseField(
        label=_("Instructions after the history"), help_text=_("Sent last, so they are paid for again on every turn.")
    )
    depth_prompt = ProseField(
        label=_("Note near the end"), help_text=_("Also called a depth prompt. It is paid for again on every turn.")
    )
    depth_prompt_depth = forms.IntegerField(label=_("Its depth"), min_value=0, max_value=DEEPEST)
    depth_prompt_role = forms.ChoiceField(label=_("Its role"), choices=ROLES)
    creator_notes = ProseField(label=_("Notes for readers"), help_text=_("Shown in the gallery and on their page."))
    nickname = forms.CharField(
        label=_("Nickname"), max_length=200, required=False, help_text=_("Stands for {{char}} instead of the name.")
    )
    creator = forms.CharField(label=_("Creator"), max_length=200, required=False)
    character_version = forms.CharField(label=_("Version"), max_length=200, required=False)

    class Meta:
        model = Character
        fields = (
            *("name", "tags", "description", "personality", "scenario", "greetings", "examples", "system_prompt"),
            *("post_history_instructions", "depth_prompt", "depth_prompt_depth", "depth_prompt_role"),
            *("creator_notes", "nickname", "creator", "character_version"),
        )

    def clean_tags(self) -> list[str]:
        # An imported tag may hold a comma, and must not fall apart just because the form was saved.
        typed, tags = self.cleaned_data["tags"], self.instance.tags
        return list(tags) if typed == ", ".join(tags) else split_tags(typed)

    def clean_greetings(self) -> list[str]:
        self.instance.greetings = []  # Otherwise a post with no greeting at all would count as no change.
        return list(self.cleaned_data["greetings"])


class ChoicesForm(forms.ModelForm[CharacterChoices]):
    class Meta:
        model = CharacterChoices
        fields = ("persona", "preset", "connection")
        labels = {"persona": _("Persona"), "preset": _("Preset"), "connection": _("Connection")}
        help_texts = {"persona": _("For new chats.")}

    def __init__(self, data: Any, choices: CharacterChoices) -> None:
        super().__init__(data, instance=choices)
        usable = {
            "persona": usable_personas(choices.user).only("name", "title"),
            "preset": usable_presets(choices.user).only("name"),
            "connection": usable_connections(choices.user),
        }
        for name, rows in usable.items():
            field = cast("forms.ModelChoiceField[Any]", self.fields[name])
            field.empty_label, field.queryset = _("My default"), rows
