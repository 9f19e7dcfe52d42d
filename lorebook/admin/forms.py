from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise
from unfold import widgets

from lorebook.formats.loose import join_keys, split_keys
from lorebook.keys import has_macro, regex_parts
from lorebook.models import Book, Entry
from lorebook.patterns import BadPattern, compile_pattern

SOURCES = {
    "persona": _("The persona"),
    "description": _("The character's description"),
    "personality": _("The character's personality"),
    "depth_prompt": _("The character's depth prompt"),
    "scenario": _("The scenario"),
    "creator_notes": _("The creator's notes"),
}
GENERATIONS = {
    "normal": _("A new reply"),
    "swipe": _("A swipe"),
    "regenerate": _("Regenerate"),
    "continue": _("Continue"),
    "impersonate": _("Drafting your line"),
    "quiet": _("Background prompts (SillyTavern only)"),
}
ENTRY_HELP = {
    "title": _("For you alone. It is neither scanned nor sent."),
    "keys": _(
        "Any of these brings the entry. Separate them with commas; write \\, for a comma inside one. "
        "A key may be a /regular expression/i."
    ),
    "content": _("What the model reads. Name the subject in it, since the title and keys are not sent."),
    "constant": _("Always sent, with no key needed."),
    "resident": _("A resident entry stays in the turn where it arrived, and is paid for once."),
    "by_meaning": _("Also bring it when a message clearly describes it without using a key."),
    "secondary_keys": _("A further condition, once a key has matched."),
    "selective": _("Switch off to keep the secondary keys without using them."),
    "scan_depth": _("How many of the newest messages its keys are looked for in. Empty follows your settings."),
    "whole_words": _("“cat” then misses “category”. Chinese, Japanese and Korean keys match in running text anyway."),
    "order": _("Higher gets the budget first, and stands later in the prompt."),
    "position": _("Obeyed exactly in the “as authored” layout. The ledger puts keyed entries where they arrive."),
    "depth": _("For a place in the chat: how many messages follow the entry."),
    "role": _("For a place in the chat: who seems to say it."),
    "outlet": _("For an outlet: the entry appears wherever {{outlet::NAME}} does."),
    "ignore_budget": _("Sent even when the lore budget is spent."),
    "exclude_recursion": _("Its keys count in the chat only."),
    "prevent_recursion": _("Its content is not scanned for keys."),
    "recursion_level": _("0 does not wait. From 1, it fires only in recursion, after the lower levels have settled."),
    "probability": _("The percent chance that it fires when it otherwise would."),
    "use_probability": _("Switch off to keep the figure without rolling."),
    "group": _("Of the entries that share a group, only one fires. Separate several groups with commas."),
    "group_override": _("It wins without a draw. Among several, the highest order does."),
    "group_weight": _("Its share of the group's draw."),
    "group_scoring": _("It leaves its group when another member matches more keys."),
    "sticky": _("Stays active for this many messages. An exchange is two."),
    "cooldown": _("Cannot fire again for this many messages."),
    "delay": _("Waits until the chat has this many messages."),
    "triggers": _("With none ticked, it is for all of them."),
    "filter_names": _("Only with characters of these names, separated by commas."),
    "filter_tags": _("Only with characters that have one of these tags."),
}


def three_way(inherited: StrOrPromise) -> forms.Widget:
    widget: forms.NullBooleanSelect = widgets.UnfoldAdminNullBooleanSelectWidget()
    widget.choices = [("unknown", inherited), ("true", _("Yes")), ("false", _("No"))]
    return widget


class CommaList(forms.Field):
    def __init__(self, **options: Any) -> None:
        super().__init__(label=options["label"], help_text=options["help_text"], required=False)
        self.widget = widgets.UnfoldAdminTextareaWidget({"rows": 1})
        self.validators.append(forms.CharField().validators[-1])  # Refuses NUL, as every text field does.

    def prepare_value(self, value: Any) -> Any:
        return join_keys(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return split_keys(value or "")

    def run_validators(self, value: list[str]) -> None:
        super().run_validators("".join(value))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(self.prepare_value(initial)) != self.to_python(data)


class ExactText(forms.CharField):
    """Keeps the author's spaces, and drops the carriage returns that browsers add."""

    def to_python(self, value: Any) -> str:
        return str(value or "").replace("\r\n", "\n")


def _ticks(label: StrOrPromise, choices: dict[str, Any], help_text: StrOrPromise = "") -> forms.Field:
    widget = widgets.UnfoldAdminCheckboxSelectMultipleWidget
    return forms.MultipleChoiceField(label=label, choices=choices, widget=widget, help_text=help_text, required=False)


class EntryForm(forms.ModelForm[Entry]):
    also_scan = _ticks(_("Also scan"), SOURCES)
    triggers = _ticks(_("Only for"), GENERATIONS, ENTRY_HELP["triggers"])

    class Meta:
        help_texts = ENTRY_HELP
        field_classes = {
            **dict.fromkeys(("keys", "secondary_keys", "filter_names", "filter_tags"), CommaList),
            **dict.fromkeys(("title", "content"), ExactText),
        }
        widgets = {
            "title": widgets.UnfoldAdminTextareaWidget({"rows": 1}),
            "content": widgets.UnfoldAdminTextareaWidget({"rows": 8}),
            "group": widgets.UnfoldAdminTextInputWidget,
            "outlet": widgets.UnfoldAdminTextInputWidget,
            "resident": three_way(_("As the lorebook")),
            **{name: three_way(_("As my settings")) for name in ("case_sensitive", "whole_words", "group_scoring")},
        }

    def clean_keys(self) -> list[str]:
        return self._checked_keys("keys")

    def clean_secondary_keys(self) -> list[str]:
        return self._checked_keys("secondary_keys")

    def _checked_keys(self, name: str) -> list[str]:
        stored: list[str] = getattr(self.instance, name)
        if name not in self.changed_data:
            return stored
        for key in self.cleaned_data[name]:
            if key not in stored and not has_macro(key) and (parts := regex_parts(key)):
                try:
                    compile_pattern(*parts)
                except BadPattern as error:
                    words = _("%(key)s is not a usable regular expression: %(problem)s.")
                    raise forms.ValidationError(words, params={"key": key, "problem": error}) from None
        return list(self.cleaned_data[name])


class BookForm(forms.ModelForm[Book]):
    everywhere = forms.BooleanField(
        label=_("Use in all my chats"),
        help_text=_("Otherwise, attach it to a character, a persona or a chat, on their pages."),
        widget=widgets.UnfoldBooleanSwitchWidget,
        required=False,
    )

    class Meta:
        help_texts = {
            "resident": _("Resident entries stay in the turn where they arrived, and are paid for once."),
            "by_meaning": _("Also bring an entry when a message clearly describes it without using a key."),
            "shared": _("Every member may read and use it. Only you may change it."),
        }
        widgets = {
            "description": widgets.UnfoldAdminTextareaWidget({"rows": 3}),
            "resident": three_way(_("As the chat and my settings")),
        }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        book = self.instance
        self.initial["everywhere"] = bool(book.pk) and book.users.filter(pk=book.owner_id).exists()
