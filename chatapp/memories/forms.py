import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from chatapp.memories import files
from chatapp.memories.models import NextChat
from memory.models.facts import LONGEST_FACT, LONGEST_NAME, LONGEST_SUMMARY, MOST_NAMES


class NamesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        typed = (name.strip() for name in re.split("[,，、]", super().clean(value)))
        names = list(dict.fromkeys(filter(None, typed)))
        if len(names) > MOST_NAMES or any(len(name) > LONGEST_NAME for name in names):
            raise forms.ValidationError(
                _("Give at most %(most)d names of up to %(longest)d characters, separated by commas."),
                params={"most": MOST_NAMES, "longest": LONGEST_NAME},
            )
        return names


class FactForm(forms.Form):
    text = forms.CharField(
        label=_("What to remember"),
        help_text=_("One sentence that stands alone, with names in place of “I” and “you”."),
        max_length=LONGEST_FACT,
        widget=forms.Textarea({"rows": 3}),
    )
    names = NamesField(
        label=_("Names and aliases"),
        help_text=_("Whom or what it concerns, separated by commas. Any of them brings it to mind."),
        required=False,
    )
    date = forms.DateField(label=_("Date"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), required=False)
    pinned = forms.BooleanField(label=_("Pinned"), help_text=_("Always in mind."), required=False)
    secret = forms.BooleanField(
        label=_("Secret"), help_text=_("Never sent. A reply that gives it away is flagged."), required=False
    )

    def clean_text(self) -> str:
        return " ".join(self.cleaned_data["text"].split())

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}


class SummaryForm(forms.Form):
    text = forms.CharField(label=_("The story so far"), max_length=LONGEST_SUMMARY, widget=forms.Textarea({"rows": 7}))


class ImportForm(forms.Form):
    file = forms.FileField(
        label=_("File"), help_text=_("Memories exported from Longtale, or a text file with one fact on each line.")
    )

    def clean_file(self) -> list[files.FactInFile]:
        return files.read_file(self.cleaned_data["file"].read(files.LARGEST_FILE + 1))


class NextChatForm(forms.Form):
    next_chat = forms.ChoiceField(
        label=_("A new chat with this character"),
        choices=[
            (NextChat.ASK, _("Asks whether to continue this story")),
            (NextChat.CONTINUE, _("Continues this story")),
            (NextChat.FRESH, _("Starts a new story")),
        ],
    )
