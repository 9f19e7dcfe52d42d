"""A request as one provider wants it: its wire format, with its profile's fields."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from providers import anthropic, openai
from providers.endpoint import Endpoint
from providers.profile import Json, Profile
from providers.types import ChatRequest


def thinking_fields(profile: Profile, *, thinking: bool) -> list[Mapping[str, Any]]:
    """The way to say whether to think, then what to fall back on if a model is newer than its profile and objects."""
    ways = [profile.thinking_on] if thinking else [profile.thinking_off, profile.thinking_least]
    if profile.kind == "other" and ways[0] and len(ways[0]) > 1:
        ways[1:1] = [{name: value} for name, value in ways[0].items()]
    if not thinking and profile.thinking_off == {}:
        return [{}]
    return [*(way for way in ways if way), {}]


def build_body(endpoint: Endpoint, request: ChatRequest, thinking: Mapping[str, Any] | None = None) -> Json:
    profile = endpoint.profile
    if thinking is None:
        thinking = thinking_fields(profile, thinking=request.thinking)[0]
    thinks = request.thinking or thinking != profile.thinking_off
    request = replace(request, stop=tuple(filter(None, request.stop)))
    wire_body = anthropic.body if profile.wire == "anthropic" else openai.body
    body = {
        "model": endpoint.model,
        **_samplers(profile, request.sampling, thinks=thinks),
        **wire_body(endpoint, request, thinks=thinks),
        **profile.body,
        **thinking,
    }
    if endpoint.hour_cache:
        body |= profile.hour_body or {}
    if profile.session_field and request.session:
        body[profile.session_field] = request.session
    body |= endpoint.extra_body
    return {name: value for name, value in body.items() if value is not None} | {"stream": True}


def _samplers(profile: Profile, chosen: Mapping[str, float], *, thinks: bool) -> Json:
    """Those that the user set and the model takes, within its ranges. A preset is shared by many models."""
    restrictions = (profile.samplers, profile.samplers_while_thinking if thinks else None)
    samplers = {}
    for name, value in chosen.items():
        if all(accepted is None or name in accepted for accepted in restrictions):
            lowest, highest = profile.sampler_ranges.get(name, (value, value))
            samplers[profile.sampler_names.get(name, name)] = min(max(value, lowest), highest)
    if profile.temperature_excludes_top_p and "temperature" in samplers:
        samplers.pop("top_p", None)
    return samplers
