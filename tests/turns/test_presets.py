"""What a preset's less usual choices do to a request."""

import pytest

from chatapp.presets.models import Preset, prompt_row
from chatapp.prompt.values import STANDARD_PROMPTS, PresetPrompt, Slot
from tests.turns.helpers import breaks, head, last_words


def use_preset(story, prompts=STANDARD_PROMPTS, *, off=(), **fields):
    rows = [prompt_row(prompt, enabled=prompt.identifier not in off) for prompt in prompts]
    story.update(preset=Preset.objects.create(owner=story.user, name="Preset", prompts=rows, **fields))


def test_constant_lore_at_a_depth_needs_no_place_after_the_card(story, provider):
    use_preset(story, off=[Slot.LORE_AFTER])
    story.add_entry("", "The sea is salt.", constant=True, position=4, depth=4)
    story.say("One.")
    story.say("Two.")
    assert provider.requests[1].text.count("The sea is salt.") == 1
    assert breaks(provider.requests) == []


@pytest.mark.parametrize(("layout", "in_head"), [("ledger", True), ("authored", False)])
def test_a_card_listed_after_the_history_is_cached_unless_the_layout_is_as_authored(story, provider, layout, in_head):
    use_preset(story, sorted(STANDARD_PROMPTS, key=lambda prompt: prompt.identifier not in (Slot.MAIN, Slot.HISTORY)))
    story.set(layout=layout)
    story.add_entry("", "The sea is salt.", constant=True)
    story.say("One.")
    for text in ("Maren guides caravans.", "The sea is salt."):
        assert (text in head(provider.requests[0]), text in last_words(provider.requests[0])) == (in_head, not in_head)


def test_prompts_at_one_depth_follow_their_order(make_story, provider):
    story = make_story(depth_prompt="Second.", depth_prompt_depth=0)
    late = [PresetPrompt("a", "Third.", depth=0, order=200), PresetPrompt("b", "First.", depth=0, order=1)]
    use_preset(story, [*STANDARD_PROMPTS, *late])
    story.say("One.")
    assert last_words(provider.requests[0]) == "One.\n\n<notes>\nFirst.\n\nSecond.\n\nThird.\n</notes>"


@pytest.mark.parametrize(("limit", "sent"), [(8192, 2048), (300, 300)])
def test_an_output_limit_leaves_half_of_the_context_to_the_prompt(story, provider, limit, sent):
    use_preset(story, context=4096, sampling={"max_tokens": limit})
    story.say("One.")
    assert provider.requests[0].body["max_tokens"] == sent


def test_stop_strings_may_name_the_speakers(story, provider):
    use_preset(story, stop=["\n{{user}}:"])
    provider.script("Follow me.\nWren: I will.")
    assert story.say("One.").text == "Follow me."
    assert provider.requests[0].body["stop"] == ["\nWren:"]
