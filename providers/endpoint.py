"""One model at one address, with all that a call needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from providers.profile import Profile


@dataclass(frozen=True, slots=True)
class Endpoint:
    profile: Profile
    base_url: str
    model: str = ""
    key: str = field(default="", repr=False)
    hour_cache: bool = False
    extra_body: Mapping[str, Any] = field(default_factory=dict)  # A null removes one of our own fields.
    silence: float | None = None
    public_only: bool = False

    @property
    def name(self) -> str:
        """What an error calls it."""
        return urlsplit(self.base_url).netloc if self.profile.kind == "other" else self.profile.label

    def url(self, path: str) -> str:
        return self.base_url.rstrip("/") + path
