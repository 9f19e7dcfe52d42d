"""Form fields for what people paste."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson
from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from providers.builtin.files import is_gguf
from providers.builtin.names import parse_name

# Longtale reads the answer as a stream, and counts on the prompt and the model being its own.
RESERVED_FIELDS = ("messages", "system", "model", "models", "stream", "tools", "n")


class AddressField(forms.CharField):
    """Django's URLField refuses one-word hosts, which are the rule on a home network and in Docker."""

    def clean(self, value: Any) -> str:
        text: str = super().clean(value)
        try:
            address = urlsplit(text)
            valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
            (address.hostname or "").encode("idna")
        except ValueError:
            valid = False
        if not valid or not text.isprintable() or " " in text:
            raise ValidationError(_("Enter a whole address, beginning with http:// or https://."))
        if "@" in address.netloc or address.query or address.fragment:
            raise ValidationError(_("Leave out any password and anything after “?” or “#”. A key has its own field."))
        path = address.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")
        return address._replace(path=path).geturl()


class KeyField(forms.CharField):
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password", "spellcheck": "false"})

    def clean(self, value: Any) -> str:
        key: str = super().clean(value).strip("\ufeff\u200b\"'").removeprefix("Bearer ")
        if not (key.isascii() and key.isprintable()):
            raise ValidationError(_("This has characters that no key has. Copy the key again."))
        return key


class ExtraBodyField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 3, "spellcheck": "false", "placeholder": '{"dry_multiplier": 0.8}'})

    def prepare_value(self, value: Any) -> Any:
        return (json.dumps(value, ensure_ascii=False) if value else "") if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, Any]:
        text = super().clean(value).lstrip("\ufeff") or "{}"
        try:
            fields = orjson.loads(text)
            orjson.dumps(fields)  # It reads deeper nesting than it writes.
        except (orjson.JSONDecodeError, orjson.JSONEncodeError) as error:
            raise ValidationError(_("This is not JSON: %(reason)s") % {"reason": error}) from None
        if not isinstance(fields, dict) or "\\u0000" in text:
            raise ValidationError(_("Enter one JSON object, with names and values between { and }."))
        if reserved := [name for name in RESERVED_FIELDS if name in fields]:
            raise ValidationError(_("“%(name)s” is set by Longtale and cannot be changed.") % {"name": reserved[0]})
        return fields


class ModelSourceField(forms.CharField):
    def clean(self, value: Any) -> str:
        source: str = super().clean(value).strip("\"'")  # A file manager copies a path in quotes.
        if parse_name(source):
            return source
        path = Path.home() / source[2:] if source.startswith("~/") else Path(source)
        if not path.is_absolute():
            raise ValidationError(_("Enter a Hugging Face name, such as owner/repository, or a file’s whole path."))
        if not is_gguf(path):
            raise ValidationError(_("There is no readable GGUF file at this path on the server."))
        return str(path)
