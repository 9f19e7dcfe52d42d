from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from chatapp.characters.fields import DEEPEST, ROLES, LinesField, ProseField
from chatapp.presets.files import WORDING, changed_wording
from chatapp.presets.models import PatternMacros, Place, Preset, Script, Stage, is_marker
from chatapp.presets.overhead import prompt_name
from chatapp.presets.rewriting import pattern_of
from chatapp.presets.samplers import CONTEXT, SAMPLERS, Sampler
from chatapp.prompt.values import PromptList, Slot
from lorebook.patterns import BadPattern

WORDING_LABELS = {
    "lore_format": _("Around lore, for which {0} stands"),
    "personality_format": _("Around the personality"),
    "scenario_format": _("Around the scenario"),
    "start_line": _("At the start of a chat"),
    "example_line": _("Before each example"),
    "go_on_line": _("When you send nothing"),
    "continue_line": _("To continue a reply"),
    "draft_line": _("To draft your line"),
}
TRIGGERS = {
    "normal": _("A new reply"),
    "swipe": _("A swipe"),
    "regenerate": _("A regenerated reply"),
    "continue": _("A continued reply"),
    "impersonate": _("A draft of your line"),
    "quiet": _("A background call"),
}


def _number_field(sampler: Sampler) -> forms.Field:
    kind: Any = forms.IntegerField if sampler.whole else forms.FloatField
    field: forms.Field = kind(label=sampler.label, required=False, min_value=sampler.lowest, max_value=sampler.highest)
    field.widget.attrs["placeholder"] = _("Not set")
    return field


class PresetForm(forms.ModelForm[Preset]):
    name = forms.CharField(label=_("Name"), max_length=200)
    context = _number_field(CONTEXT)
    stop = LinesField(label=_("Stop strings"), rows=2, help_text=_("One to a line. Write \\n for a line break."))

    class Meta:
        model = Preset
        fields = ("name", "context", "stop")

    def __init__(self, data: Any, preset: Preset) -> None:
        super().__init__(data, instance=preset, initial=preset.sampling | preset.wording)
        self.fields |= {name: _number_field(sampler) for name, sampler in SAMPLERS.items()}
        for name, label in WORDING_LABELS.items():
            self.fields[name] = ProseField(label=label, rows=1)
            self.fields[name].widget.attrs["placeholder"] = getattr(PromptList(), name)

    def numbers(self) -> list[forms.BoundField]:
        return [self[name] for name in (*SAMPLERS, "context")]

    def wording(self) -> list[forms.BoundField]:
        return [self[name] for name in WORDING]

    def clean_lore_format(self) -> str:
        text: str = self.cleaned_data["lore_format"]
        if text.strip() and "{0}" not in text:
            raise forms.ValidationError(_("Write {0} where the lore goes."))
        return text

    def save(self, commit: bool = True) -> Preset:
        chosen = self.cleaned_data
        self.instance.sampling = {name: chosen[name] for name in SAMPLERS if chosen[name] is not None}
        self.instance.wording = changed_wording({name: chosen[name] for name in WORDING})
        self.instance.save(update_fields=[*self.Meta.fields, "sampling", "wording"])
        return self.instance


class PromptForm(forms.Form):
    """Its fields are the keys of a stored prompt, and where in the list it goes."""

    name = forms.CharField(label=_("Name"), max_length=200)
    text = ProseField(label=_("Text"), rows=8, help_text=_("Macros such as {{char}} and {{user}} work here."))
    after = forms.ChoiceField(
        label=_("Comes after"),
        required=False,
        help_text=_("What comes before the chat history is paid for once. What follows it is resent on every turn."),
    )
    role = forms.ChoiceField(label=_("Role"), choices=ROLES)
    depth = forms.IntegerField(
        label=_("Depth"),
        required=False,
        min_value=0,
        max_value=DEEPEST,
        help_text=_("Puts it this many messages from the end instead, where it is resent on every turn."),
    )
    order = forms.IntegerField(label=_("Order at that depth"), min_value=0, max_value=DEEPEST)
    triggers = forms.MultipleChoiceField(
        label=_("Only for"),
        choices=TRIGGERS,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("With none ticked it is always sent."),
    )
    forbid_overrides = forms.BooleanField(label=_("Cards may not replace it"), required=False)

    def __init__(self, data: Any, row: dict[str, Any], rows: list[dict[str, Any]]) -> None:
        identifier, identifiers = row["identifier"], [other["identifier"] for other in rows]
        at = identifiers.index(identifier if identifier in identifiers else Slot.HISTORY)
        name = prompt_name(row) if identifier in identifiers else ""
        super().__init__(data, initial=row | {"name": name, "after": identifiers[at - 1] if at else ""})
        others = [(other["identifier"], prompt_name(other)) for other in rows if other["identifier"] != identifier]
        self.fields["after"].choices = [("", _("Nothing: it is first")), *others]  # type: ignore[attr-defined]
        unused = {"text"} if is_marker(identifier) else set()
        if identifier == Slot.HISTORY:
            unused |= {"role", "depth", "order", "triggers"}
        if identifier not in (Slot.MAIN, Slot.POST_HISTORY):
            unused.add("forbid_overrides")
        self.fields = {name: field for name, field in self.fields.items() if name not in unused}


class ScriptForm(forms.ModelForm[Script]):
    name = forms.CharField(label=_("Name"), max_length=200)
    find = ProseField(
        label=_("Find"),
        rows=1,
        required=True,
        help_text=_("A JavaScript pattern such as /--/g. Without the g, only the first match changes."),
    )
    replacement = ProseField(
        label=_("Replace with"), rows=2, help_text=_("$1, $<name> and {{match}} stand for what was found. Macros work.")
    )
    places = forms.MultipleChoiceField(label=_("In"), choices=Place, widget=forms.CheckboxSelectMultiple)
    stage = forms.ChoiceField(label=_("Changes"), choices=Stage, widget=forms.RadioSelect)
    trim = LinesField(label=_("Trim out"), rows=2, help_text=_("Texts to remove from what was found, one to a line."))
    min_depth = forms.IntegerField(label=_("From depth"), required=False, min_value=0, max_value=1_000_000)
    max_depth = forms.IntegerField(label=_("To depth"), required=False, min_value=0, max_value=1_000_000)
    pattern_macros = forms.TypedChoiceField(label=_("Macros in the pattern"), choices=PatternMacros, coerce=int)
    run_on_edit = forms.BooleanField(label=_("Run again when a message is edited"), required=False)

    class Meta:
        model = Script
        fields = (
            *("name", "find", "replacement", "places", "stage", "trim"),
            *("min_depth", "max_depth", "pattern_macros", "run_on_edit"),
        )

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data
        try:
            if "find" in chosen and not chosen.get("pattern_macros"):
                pattern_of(chosen["find"])
        except BadPattern as error:
            self.add_error("find", _("This is not a usable pattern: %(cause)s.") % {"cause": error})
        if chosen.get("max_depth") is not None and (chosen.get("min_depth") or 0) > chosen["max_depth"]:
            self.add_error("max_depth", _("The range ends before it begins."))
        return chosen
