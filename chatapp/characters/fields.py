"""Form fields for authored text and pictures."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from chatapp.characters.uploads import Upload
from chatapp.site.limits import CARD_BYTES, MB

ROLES = {"system": _("System"), "user": _("User"), "assistant": _("Assistant")}
DEEPEST = 10_000


class ProseField(forms.CharField):
    """Text kept as typed. Browsers send CRLF, which would otherwise change every field that was only shown."""

    def __init__(self, *, rows: int = 3, **options: Any) -> None:
        options.setdefault("required", False)
        super().__init__(strip=False, widget=forms.Textarea({"rows": rows, "class": "grows"}), **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LinesField(ProseField):
    """A list of short texts, one to a line, with \\n for a line break inside one."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return "\n".join(item.replace("\\", "\\\\").replace("\n", "\\n") for item in value)

    def clean(self, value: Any) -> list[str]:
        lines = filter(None, super().clean(value).split("\n"))
        return ["\\".join(part.replace("\\n", "\n") for part in line.split("\\\\")) for line in lines]


class PictureForm(forms.Form):
    upload = forms.FileField(
        label=_("Picture"), required=False, widget=forms.FileInput({"accept": "image/*", "data-preview": "portrait"})
    )
    remove_picture = forms.BooleanField(label=_("Remove the picture"), required=False)

    def clean_upload(self) -> bytes | None:
        upload: Upload | None = self.cleaned_data["upload"]
        if upload and (upload.size or 0) > CARD_BYTES:
            raise forms.ValidationError(_("A picture may be at most %(limit)d MB.") % {"limit": CARD_BYTES // MB})
        return upload.read() if upload else None

    @property
    def content(self) -> bytes | None:
        """As `pictures.new_picture` takes it."""
        return self.cleaned_data["upload"] or (b"" if self.cleaned_data["remove_picture"] else None)
