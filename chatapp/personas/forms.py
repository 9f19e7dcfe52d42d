from django import forms
from django.utils.translation import gettext_lazy as _

from chatapp.characters.fields import DEEPEST, ProseField
from chatapp.personas.models import Persona


class PersonaForm(forms.ModelForm[Persona]):
    name = forms.CharField(label=_("Name"), max_length=200, help_text=_("What characters call you."))
    title = forms.CharField(
        label=_("Label"), max_length=200, required=False, help_text=_("Tells your personas apart. It is never sent.")
    )
    description = ProseField(
        label=_("Description"), rows=6, help_text=_("What a character knows of you from the start.")
    )
    is_default = forms.BooleanField(
        label=_("Default"), required=False, help_text=_("New chats use it, unless you chose another for the character.")
    )
    depth = forms.IntegerField(
        label=_("Depth"),
        required=False,
        min_value=0,
        max_value=DEEPEST,
        help_text=_("Leave it empty to pay for the description once. At a depth it is resent on every turn."),
    )
    notes = ProseField(label=_("Notes"), help_text=_("For you alone. They are never sent."))

    class Meta:
        model = Persona
        fields = ("name", "title", "description", "is_default", "depth", "notes")
