from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from chatapp.chats.models import Chat
from chatapp.connections.access import usable_connections
from chatapp.memories import stores
from chatapp.personas.access import usable_personas
from chatapp.presets.access import usable_presets
from lorebook.access import usable_books

_LONGEST_ID = 18


def number_in(query: Mapping[str, Any], name: str) -> int | None:
    """An id from a query string. Anything else counts as absent."""
    value = query.get(name, "")
    return int(value) if value.isdecimal() and len(value) <= _LONGEST_ID else None


class ShelfForm(forms.Form):
    title = forms.CharField(max_length=200, required=False)
    pinned = forms.BooleanField(required=False)
    archived = forms.BooleanField(required=False)


class ChatForm(forms.ModelForm[Chat]):
    class Meta:
        model = Chat
        fields = (
            "authors_note",
            "authors_note_depth",
            "scenario",
            "persona",
            "connection",
            "preset",
            "books",
            "system_prompt",
            "examples",
        )
        labels = {
            "authors_note": _("Author's note"),
            "authors_note_depth": _("Depth of the note"),
            "scenario": _("Scenario"),
            "persona": _("Persona"),
            "connection": _("Connection"),
            "preset": _("Preset"),
            "books": _("Lorebooks"),
            "system_prompt": _("Main prompt"),
            "examples": _("Example dialogue"),
        }
        help_texts = {
            "authors_note": _("Guidance that stays near the end of every request. It is paid for on every turn."),
            "authors_note_depth": _("How many messages from the end it sits in the “as authored” layout."),
            "scenario": _("Replaces the card's scenario in this chat."),
            "persona": _("Memories belong to one persona, so they do not follow a change."),
            "books": _("Used in this chat, besides the character's, the persona's and your own."),
            "system_prompt": _("Replaces the card's main prompt in this chat."),
            "examples": _("Replaces the card's examples in this chat."),
        }
        widgets = {
            "books": forms.CheckboxSelectMultiple,
            **{name: forms.Textarea({"rows": 4}) for name in ("authors_note", "scenario", "system_prompt", "examples")},
        }

    def __init__(self, data: Mapping[str, Any] | None, *, instance: Chat) -> None:
        super().__init__(data, instance=instance)
        user = instance.owner
        self._offer("persona", usable_personas(user), _("None"))
        self._offer("connection", usable_connections(user), _("The character's, or my default"))
        self._offer("preset", usable_presets(user), _("The character's, or my default"))
        self._offer("books", usable_books(user).order_by("name"), None)

    def _offer(self, name: str, choices: Any, empty_label: Any) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset, field.empty_label = choices, empty_label

    def save_changes(self) -> None:
        """Writes only this form's fields, since a reply may be changing the chat's others."""
        chat = self.save(commit=False)
        chat.save(update_fields=[name for name in self.fields if name != "books"])
        self.save_m2m()
        if "persona" in self.changed_data:
            stores.persona_changed(chat)
