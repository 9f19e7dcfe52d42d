from datetime import timedelta

import pytest
from django.db.models import F

from chatapp.usage.models import Call
from tests.support.provider_rules import RULES, Rules

DESCRIPTION = " ".join(f"Maren has crossed pass number {number} in the snow." for number in range(80))


@pytest.fixture
def tale(make_story, provider, monkeypatch):
    """Three turns into a chat whose card fills several blocks. The entry Old Patience came on the first."""
    monkeypatch.setitem(RULES, "blocks", Rules(lifetime=300))
    provider.answer = lambda request: f"Reply {len(provider.requests)}. " + "The road goes on and on. " * 12
    story = make_story(description=DESCRIPTION)
    story.entry = story.add_entry("mule", "Old Patience is a grey mule. " * 10, title="Old Patience")
    for text in ("Is that your mule?", "How far is the pass?", "Then let us go."):
        story.say(text)
    return story


@pytest.fixture
def pause(provider):
    """Lets a day go by, for the provider and in the log."""

    def pause():
        provider.advance(86_400)
        Call.objects.update(started=F("started") - timedelta(days=1))

    return pause
