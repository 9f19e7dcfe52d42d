"""The shape of what is known about a provider. The facts themselves are in `profiles.py`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Json = dict[str, Any]

HOUR = 3600


@dataclass(frozen=True, slots=True)
class CacheRules:
    # Where a hit can end: at any whole block; at the end of an earlier input or output; at an earlier marker.
    kind: Literal["blocks", "units", "markers"] = "blocks"
    lifetime: int = 300  # Seconds since the last use. Where the provider gives a range, its short end.
    minimum: int = 0  # Tokens. A shorter prefix is not cached.
    granularity: int = 128  # A hit is a multiple of this many tokens.
    holds_reply: bool = False  # Whether a reply is cached as it is written, or only with the next request.


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    label: str
    kind: Literal["hosted", "local", "other", "builtin"]
    base_url: str = ""
    keys_url: str = ""  # Where a person gets a key.
    suggested_model: str = ""
    wire: Literal["openai", "anthropic"] = "openai"
    price_list: str = ""  # The provider's id in genai-prices.
    peak_on_weekdays_only: bool = False  # The price list knows the peak hours, but not the days.
    body: Mapping[str, Any] = field(default_factory=dict)  # Added to every request.

    cache: CacheRules = CacheRules()
    marker: Literal["", "cache_control", "prompt_cache_breakpoint"] = ""
    session_field: str = ""
    # What a request adds to have its cache kept for an hour, beside the markers' own `ttl`. None if it cannot be.
    hour_body: Mapping[str, Any] | None = None

    # `thinking_off` is None where thinking cannot be switched off. Then `thinking_least` is sent.
    thinking_off: Mapping[str, Any] | None = field(default_factory=dict)
    thinking_least: Mapping[str, Any] = field(default_factory=dict)
    thinking_on: Mapping[str, Any] = field(default_factory=dict)
    thinking_back: Literal["never", "in_round", "on_tool_calls", "with_tools", "always"] = "never"
    thinking_back_as: Literal["reasoning_content", "reasoning_details", "extra_content", "inline"] = "reasoning_content"
    thinking_tags: tuple[str, ...] = ("think", "thinking")

    samplers: frozenset[str] | None = None  # Those that it accepts. None is all.
    samplers_while_thinking: frozenset[str] | None = None  # A further restriction.
    sampler_names: Mapping[str, str] = field(default_factory=dict)
    sampler_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    temperature_excludes_top_p: bool = False
    most_stops: int = 100  # Stop strings past this many are applied here instead.

    # Where a local server tells the context that it has loaded, if its model list does not.
    context_source: Literal["", "ollama", "lmstudio", "koboldcpp"] = ""
    assumed_context: int = 32768
    bare_429_is_a_cap: bool = False  # A 429 without Retry-After means a spending cap, not a busy server.
    silence: int = 120  # Seconds without a byte before a call is given up.

    # (pattern, changes): every row whose pattern is found in the model's name applies, in order.
    models: tuple[tuple[str, Mapping[str, Any]], ...] = ()

    def for_model(self, model: str) -> "Profile":
        profile = self
        for pattern, changes in self.models:
            if re.search(pattern, model, re.IGNORECASE):
                profile = replace(profile, **changes)
        return profile

    @property
    def always_thinks(self) -> bool:
        return self.thinking_off is None

    @property
    def marks_replies(self) -> bool:
        """OpenAI ignores a cache marker on a reply, and a gateway may pass it to a host that wants plain text there."""
        return self.wire == "anthropic"
