import json

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from chatapp.presets.actions import import_preset
from chatapp.presets.files import read_preset
from chatapp.presets.models import Preset, Script
from chatapp.prompt.values import PromptList, Slot
from tests.characters.samples import SCRIPT, upload

SLOTS = [slot.value for slot in Slot]
FILE = {
    "temperature": "0.8",
    "top_p": 1,
    "top_k": 40.0,
    "min_p": 7,
    "seed": -1,
    "frequency_penalty": None,
    "openai_max_context": 4095,
    "openai_max_tokens": 300,
    "new_chat_prompt": "(The scene opens.)",
    "send_if_empty": "",
    "assistant_prefill": "Sure,",
    "proxy_password": "hunter2",
    "custom_include_headers": "Authorization: hunter2",
    "some_future_key": "hunter2",
    "prompts": [
        {"identifier": "tense", "name": "Tense", "content": "Use the present.", "enabled": False}
        | {"injection_position": 1, "injection_depth": "1"},
        {"identifier": "dice", "name": "Dice", "content": "Luck: {{roll:6}}.", "role": "user", "enabled": True},
        {"identifier": "spare", "name": "Spare", "content": "Unlisted."},
        {"identifier": "main", "content": "Play {{char}}.\r\nStay in the scene.", "injection_depth": 4},
        {"identifier": "jailbreak", "content": "End on a question."},
    ],
    "prompt_order": [
        {
            "character_id": "100001",
            "order": [{"identifier": key, "enabled": key != "dice"} for key in ["dice", *SLOTS, "tense", "lost"]],
        },
        {"character_id": 100000, "order": [{"identifier": "spare", "enabled": True}]},
    ],
    "extensions": {"regex_scripts": [SCRIPT], "helper": {"key": "hunter2"}},
}


@pytest.fixture
def preset(alice):
    return import_preset(alice, read_preset(FILE, "Tales"))[0]


def identifiers(preset):
    preset.refresh_from_db()
    return [prompt.identifier for prompt in preset.prompt_list.prompts]


def test_only_chosen_values_are_set(preset):
    assert (preset.sampling, preset.context) == ({"temperature": 0.8, "top_k": 40}, None)
    assert preset.wording == {"start_line": "(The scene opens.)"}
    live = read_preset({"temp_openai": 0.5, "openai_max_context": "8192", "openai_max_tokens": 900}, "").fields
    assert (live["sampling"], live["context"]) == ({"temperature": 0.5, "max_tokens": 900}, 8192)
    assert Preset(**live).prompt_list == PromptList()


def test_the_live_order_decides_what_is_on(preset):
    assert identifiers(preset) == [*SLOTS, "tense"]
    assert [prompt.depth for prompt in preset.prompt_list.prompts if prompt.depth is not None] == [1]
    assert [row["text"] for row in preset.prompts if not row["enabled"]] == ["Luck: {{roll:6}}.", "Unlisted."]


def test_slots_that_a_file_never_mentions_take_their_usual_place():
    parsed = read_preset({"prompts": [{"identifier": "style", "content": "Terse."}, {"identifier": "chatHistory"}]}, "")
    assert [row["identifier"] for row in parsed.fields["prompts"]] == ["main", "style", *SLOTS[1:]]
    assert (parsed.prompt_count, len(parsed.remarks)) == (2, 1)


def test_secrets_are_not_stored_and_what_is_unused_is_reported(alice_client):
    page = alice_client.post(reverse("presets:import"), {"files": upload(FILE, "Tales.json")}, follow=True).text
    for words in ("Imported “Tales”", "were not stored", "prefill is not used", "Min P is left unset", "helper"):
        assert words in page
    assert "hunter2" not in str([*Preset.objects.values(), *Script.objects.values()])


def test_an_export_is_recognized_as_the_same_preset(alice, alice_client, preset):
    exported = json.loads(alice_client.get(reverse("presets:export", args=[preset.pk])).content)
    again = read_preset(exported, "Tales").fields
    assert [row | {"name": ""} for row in again["prompts"]] == [row | {"name": ""} for row in preset.prompts]
    assert (again["sampling"], again["wording"], again["context"]) == (preset.sampling, preset.wording, None)
    assert (exported["assistant_prefill"], exported["extensions"]["regex_scripts"]) == ("Sure,", [SCRIPT])
    assert import_preset(alice, read_preset(FILE, "Tales (1)")) == (preset, False)


def test_the_preset_shapes_the_request(story, alice, provider):
    import_preset(alice, read_preset(FILE, "Tales"), default=True)
    story.say("Hello.")
    body = provider.requests[-1].body
    assert (body["temperature"], "top_p" in body) == (0.8, False)
    assert "Stay in the scene." in body["messages"][0]["content"]
    assert all(text in body["messages"][-1]["content"] for text in ("Use the present.", "End on a question."))
    assert "Luck" not in json.dumps(body)


def test_prompts_are_added_moved_switched_and_deleted(alice_client, preset):
    def do(action):
        alice_client.post(reverse("presets:change_prompt", args=[preset.pk]), {"do": action})
        return identifiers(preset)

    values = {"name": "Style", "text": "Terse.", "after": "main", "role": "system", "order": 100}
    alice_client.post(reverse("presets:prompt", args=[preset.pk]), values)
    added = identifiers(preset)[1]
    assert preset.prompt_list.prompts[1].text == "Terse."
    assert do(f"up:{added}")[:2] == [added, "main"]
    assert do("on:dice")[0] == "dice"
    assert added not in do(f"delete:{added}")
    assert "chatHistory" in do("off:chatHistory") and "scenario" in do("delete:scenario")


def test_the_page_shows_what_is_paid_on_every_turn(alice_client, preset):
    preset.prompts[0]["enabled"] = True
    preset.save()
    overhead = alice_client.get(preset.get_absolute_url()).context["overhead"]
    assert overhead.prompts == {"dice", "tense", "jailbreak"}
    assert ("Prompt: Dice", "It changes, because of {{roll}}.") in [line[:2] for line in overhead.lines]


def test_the_form_sets_only_what_is_filled_in(alice_client, preset):
    path = preset.get_absolute_url()
    assert "Write {0}" in alice_client.post(path, {"name": "T", "lore_format": "[Lore]"}).text
    alice_client.post(path, {"name": "T", "temperature": "0", "stop": "\\nUser:\r\nC:\\\\new"})
    preset.refresh_from_db()
    assert (preset.sampling, preset.stop, preset.wording) == ({"temperature": 0}, ["\nUser:", "C:\\new"], {})
    assert alice_client.get(path).context["form"]["stop"].value() == "\\nUser:\nC:\\\\new"


def test_a_copy_has_its_own_scripts(alice_client, preset):
    alice_client.post(reverse("presets:duplicate", args=[preset.pk]))
    alice_client.post(reverse("presets:delete", args=[preset.pk]))
    assert (Preset.objects.get().name, Script.objects.get().preset.prompts) == ("Tales (copy)", preset.prompts)


def test_presets_are_private(bob_client, preset):
    assert bob_client.get(preset.get_absolute_url()).status_code == 404
    assert bob_client.post(reverse("presets:default"), {"preset": preset.pk}).status_code == 404


KEYS = st.sampled_from([*FILE, *FILE["prompts"][0], *SCRIPT, "order", "character_id", "regex_scripts"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "main", "chatHistory", "1", "("]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_file_gives_a_preset_that_holds_the_history_once(changes):
    prompts = Preset(**read_preset(FILE | changes, "").fields).prompt_list.prompts
    assert [prompt.depth for prompt in prompts if prompt.identifier == Slot.HISTORY] == [None]
