"""Calls to the scripted provider, below the level of a connection."""

import pytest

from providers import streaming
from providers.endpoint import Endpoint
from providers.profiles import PROFILES, profile_for
from providers.types import ChatRequest, ProviderError, Section, TextDelta, ThinkingDelta, UsageReport

KEY = "sk-0123456789abcdefWXYZ"
HELLO = ChatRequest((Section("system", "Be brief."), Section("user", "Hello.")))


def endpoint(name="custom", model="", url="", **options):
    model = model or PROFILES[name].suggested_model or "scripted"
    return Endpoint(profile_for(name, model), url, model, KEY, **options)


async def call(provider, name="custom", model="", request=HELLO, **options):
    return [event async for event in streaming.stream(endpoint(name, model, provider.url, **options), request)]


async def failure(provider, name="custom", **options):
    """The error that ends a call, and the text before it."""
    events = []
    with pytest.raises(ProviderError) as caught:
        async for event in streaming.stream(endpoint(name, url=provider.url, **options), HELLO):
            events.append(event)
    return caught.value, text_of(events)


def text_of(events):
    return "".join(event.text for event in events if isinstance(event, TextDelta))


def thinking_of(events):
    return "".join(event.text for event in events if isinstance(event, ThinkingDelta))


def usage_of(events):
    return [event.usage for event in events if isinstance(event, UsageReport)][-1]
