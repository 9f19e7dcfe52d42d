import html
import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from chatapp.characters.models import Character
from chatapp.chats import actions
from chatapp.connections.actions import add_connection
from chatapp.memories.actions import change, remember
from chatapp.personas.models import Persona
from chatapp.presets.models import Preset, standard_rows
from chatapp.usage import marks, tracing
from chatapp.usage.marks import BLOCK, Mark
from chatapp.usage.models import Call, Cause, Trace
from memory.models import Fact
from tests.support.provider import Fail
from tests.usage.conftest import DESCRIPTION


def newest():
    return Trace.objects.order_by("pk").last()


def page_of(client, reply, **query):
    response = client.get(reverse("usage:inspect", args=[reply.pk]), query)
    assert response.status_code == 200
    return html.unescape(response.text)


def save(thing, **fields):
    for name, value in fields.items():
        setattr(thing, name, value)
    thing.save()


def other_connection(tale):
    current = tale.user.connections.get()
    tale.update(connection=add_connection(tale.user, provider="custom", base_url=current.base_url, model="scripted"))


def other_swipe(tale):
    first = tale.last
    tale.swipe()
    actions.select(first)


CHANGES = {
    "You edited the entry Old Patience.": lambda tale: save(tale.entry, content="Old Patience is a pony."),
    "You deleted or switched off a lore entry.": lambda tale: tale.entry.delete(),
    "You deleted or switched off the entry Old Patience.": lambda tale: save(tale.entry, enabled=False),
    "You released the entry Old Patience.": lambda tale: actions.release_entry(tale.chat, tale.entry.pk),
    "You added or brought back the entry Weather.": lambda t: t.add_entry("", "Snow.", title="Weather", constant=True),
    "You edited the card's description.": lambda tale: save(tale.character, description="She keeps bees."),
    "You added or brought back the scenario.": lambda tale: tale.update(scenario="A storm is coming."),
    "You added or brought back your persona.": lambda tale: save(Persona.objects.get(), description="A scribe."),
    "You edited a message.": lambda tale: actions.edit(tale.path[3], "How high is the pass?"),
    "You deleted or hid a message.": lambda tale: actions.delete(tale.path[1]),
    "You deleted or hid a message. ": lambda tale: actions.set_hidden(tale.path[4], True),
    "The last reply was edited": lambda tale: actions.edit(tale.last, "Let us stay."),
    "You swiped or switched to another branch": other_swipe,
    "You swiped or switched to another branch,": lambda tale: actions.branch_from(tale.path[0]),
    "You changed the model": lambda tale: save(tale.user.connections.get(), model="another"),
    "You changed the connection": other_connection,
    "You switched thinking": lambda tale: tale.set(thinking=True),
    "You switched “Look things up”": lambda tale: tale.set(agentic=True),
    "You changed the prompt layout.": lambda tale: tale.set(layout="authored"),
}


@pytest.mark.parametrize("words", CHANGES)
def test_each_break_is_named_in_words_and_happens_once(tale, alice_client, words):
    assert newest().cause == Cause.NONE
    CHANGES[words](tale)
    assert words.strip() in page_of(alice_client, tale.say("Onward."))
    tale.say("And onward.")
    assert newest().cause == Cause.NONE or "layout" in words


def test_an_edited_and_a_deleted_memory_are_named(tale, alice_client):
    remember(tale.chat, "Wren is afraid of wolves.")
    tale.say("Are there wolves? I am afraid.")
    tale.say("Onward.")
    change(Fact.objects.get(), text="Wren is afraid of bears.")
    assert "You edited a memory." in page_of(alice_client, tale.say("Onward."))
    change(Fact.objects.get(), deleted=True)
    assert "You deleted a memory" in page_of(alice_client, tale.say("Onward."))


def test_an_edited_preset_is_named(tale, alice_client):
    prompts = standard_rows()
    prompts[0]["text"] = "Write tersely."
    tale.update(preset=Preset.objects.create(owner=tale.user, name="Terse", prompts=prompts))
    assert "You edited a prompt of the preset, or switched to another." in page_of(alice_client, tale.say("Onward."))


def test_the_window_moving_is_named_and_nothing_else_is_a_break(tale, connection, alice_client):
    save(connection, chosen_context=2400)
    replies = [tale.say(f"Turn {number}. " + "We walk on. " * 10) for number in range(14)]
    causes = list(Trace.objects.order_by("pk").values_list("cause", flat=True))
    assert set(causes) == {Cause.FIRST, Cause.NONE, Cause.WINDOW}
    assert "The window moved" in page_of(alice_client, replies[causes.index(Cause.WINDOW) - 3])


def test_a_tail_and_a_swipe_are_explained_but_are_no_break(tale, alice_client):
    assert "the previous request again" in page_of(alice_client, tale.swipe())
    save(tale.character, post_history_instructions="Stay in character.")
    tale.say("Onward.")
    assert "Everything matched up to the post-history instructions" in page_of(alice_client, tale.say("Onward."))
    assert newest().resent < 20


def test_lore_that_leaves_the_authored_layout_is_not_called_deleted(tale, alice_client):
    tale.set(layout="authored")
    tale.say("That mule again.")
    assert "the entry Old Patience came, went or moved" in page_of(alice_client, tale.say("Onward."))


def test_a_miss_on_a_matching_prompt_is_put_down_to_expiry(tale, alice_client, pause):
    pause()
    page = page_of(alice_client, tale.say("Good morning."))
    trace = newest()
    assert "The prompt matched, so the provider's cache had expired." in page
    assert (trace.cause, trace.predicted, trace.call.cached) == (Cause.NONE, 0, 0)
    assert trace.wasted_cost == pytest.approx(trace.expired * 0.9e-6) and trace.expired > 4 * BLOCK


def test_a_refused_request_is_not_what_the_next_is_compared_with(tale, provider):
    save(tale.entry, content="A pony.")
    provider.script(Fail(401))
    tale.say("Onward.")
    tale.swipe()
    assert (newest().cause, newest().expired) == (Cause.EDITED, 0)


@pytest.mark.parametrize(
    ("name", "model"), [("custom", "scripted"), ("llamacpp", "any"), ("anthropic", "claude-haiku-5-5")]
)
def test_predicted_and_reported_tokens_agree_within_a_block(make_story, connection, provider, name, model):
    provider.rules = "blocks" if name == "custom" else name
    provider.answer = lambda request: f"Reply {len(provider.requests)}. " + "The road goes on and on. " * 40
    save(connection, provider=name, model=model)
    connection.set_key("key")
    connection.save()
    story = make_story(description=DESCRIPTION)
    for number in range(4):
        story.say(f"Turn {number}.")
    story.swipe()
    story.branch(story.path[-2], "Another turn.")
    save(story.character, description=DESCRIPTION.replace("number 60", "number sixty"))
    story.say("After an edit deep inside the card.")
    traces = list(Trace.objects.order_by("pk"))
    assert all(abs(trace.predicted - trace.call.cached) <= BLOCK for trace in traces)
    assert traces[3].predicted > 4 * BLOCK
    assert traces[3].ratio == traces[3].size / traces[3].call.prompt


def test_the_prediction_holds_for_a_chinese_card_in_an_english_chat(make_story, provider):
    provider.answer = lambda request: "The road goes on and on. " * 80
    story = make_story(description="沈照是雾津渡口的掌柜，以扎灯修灯为生。" * 30)
    for number in range(4):
        story.say(f"Turn {number}.")
    actions.edit(story.path[1], "Another beginning.")
    story.say("Onward.")
    assert abs(newest().predicted - newest().call.cached) <= BLOCK


def test_requests_are_byte_identical_with_the_inspector_on_and_off(make_story, alice, provider, alice_client):
    provider.answer = lambda request: "The road goes on."

    def play(inspector):
        save(alice, overrides={"inspector": inspector})
        story, start = make_story(post_history_instructions="Be brief."), len(provider.requests)
        entry = story.add_entry("mule", "A grey mule.")
        page_of(alice_client, story.say("Your mule?"))
        alice_client.post(reverse("usage:preview", args=[story.chat_id]), {"draft": "{{setvar::a::1}} A mule!"})
        story.swipe()
        save(entry, content="A brown mule.")
        story.say("Onward. {{getvar::a}}")
        return [request.raw for request in provider.requests[start:]]

    unobserved = play(False)
    assert not Trace.objects.exists()
    assert play(True) == unobserved
    assert Trace.objects.count() == len(unobserved) == 3


def test_records_hold_no_text_and_no_chat_id(tale):
    stored = json.dumps([*Trace.objects.values(), *Call.objects.values()], default=str)
    assert not any(word in stored for word in ("Maren", "mule", "Patience", "Wren", "road"))
    assert {trace.chat_hash for trace in Trace.objects.all()} == {marks.chat_hash(tale.chat_id)} != {str(tale.chat_id)}


@pytest.mark.parametrize("layout", ["ledger", "authored"])
def test_records_grow_in_step_with_turns_and_each_can_be_read_back(story, provider, layout):
    story.set(layout=layout)
    story.add_entry("mule", "A grey mule.")
    sizes = []
    for number in range(40):
        story.say("The mule." if number % 2 else f"Turn {number}.")
        if number % 20 == 19:
            sizes.append(len(json.dumps(list(Trace.objects.values_list("marks")))))
    assert sizes[1] < 2.1 * sizes[0]
    assert all(marks.size_of(tracing.marks_in(trace)) == trace.size for trace in Trace.objects.all())


some_marks = st.lists(st.builds(Mark, *map(st.sampled_from, ("ab", "12", ["user"], [5], "xy", [""]))), max_size=20)


@given(some_marks, some_marks)
def test_a_delta_gives_its_marks_back(wanted, base):
    assert marks.from_delta(json.loads(json.dumps(marks.to_delta(wanted, base))), base) == wanted


def test_a_section_that_differs_today_is_marked_as_changed_since(tale, alice_client):
    assert "Changed since" not in page_of(alice_client, tale.last)
    save(tale.entry, content="<b>A pony.</b>")
    actions.delete(tale.path[3])
    response = alice_client.get(reverse("usage:inspect", args=[tale.last.pk]))
    since = {row.name: row.since for row in response.context["seen"].rows if row.since}
    assert since == {"The entry Old Patience": "changed", "Your message": "gone"}
    assert "<b>A pony" not in response.text and "How far is the pass" not in response.text


def test_the_strip_has_a_block_for_every_128_tokens_and_turns_at_the_change(tale, alice_client):
    save(tale.entry, content="Old Patience is a pony.")
    context = alice_client.get(reverse("usage:inspect", args=[tale.say("Onward.").pk])).context
    seen, call = context["seen"], context["call"]
    states = [run.state for run in seen.strip for _ in run.blocks]
    assert len(states) == -(-call.prompt // BLOCK)
    assert abs(states.count("matched") - call.cached / BLOCK) <= 1 and "resent" in states
    assert seen.first_change == "The entry Old Patience" and seen.trace.wasted_cost > 0


def test_the_preview_foresees_a_break_and_writes_nothing(tale, alice_client, provider):
    save(tale.entry, content="Old Patience is a pony.")
    tale.add_entry("wolf", "Wolves hunt at dusk.")
    response = alice_client.post(reverse("usage:preview", args=[tale.chat_id]), {"draft": "Was that a wolf?"})
    assert "You edited the entry Old Patience." in response.text and "Wolves hunt at dusk." in response.text
    assert (len(provider.requests), Call.objects.count(), len(tale.path)) == (3, 3, 7)
    tale.say("Was that a wolf?")
    assert abs(response.context["forecast"].tokens - newest().call.prompt) < BLOCK


def test_the_chat_shows_the_next_cost_only_once_the_cache_has_probably_expired(tale, alice_client, pause):
    address = reverse("usage:next_cost", args=[tale.chat_id])
    assert alice_client.get(address).text == ""
    pause()
    response = alice_client.get(address)
    assert "your next message will cost about $0.00" in response.text
    tale.say("Good morning.")
    reply = 300 * 2e-6
    assert float(response.context["forecast"].cost) == pytest.approx(newest().call.prompt * 1e-6 + reply, rel=0.1)


def test_pages_say_so_when_there_is_no_request_or_no_connection(tale, alice_client, connection):
    assert "No request behind this message" in page_of(alice_client, tale.path[0])
    connection.delete()
    assert "Nothing changed" in page_of(alice_client, tale.last)
    assert "no model to answer" in alice_client.get(reverse("usage:preview", args=[tale.chat_id])).text


def test_the_report_counts_each_sections_breaks_and_wasted_blocks(tale, pause):
    wasted = 0
    for content in ("A pony.", "A horse."):
        save(tale.entry, content=content)
        tale.say("Onward.")
        wasted += newest().resent
    Character.objects.update(description="New. " + DESCRIPTION)
    tale.say("Onward.")
    pause()
    tale.say("Good morning.")
    call_command("report", "--user", "alice", "--chat", tale.chat_id, "--days", 7, stdout=(out := StringIO()))
    lines = [" ".join(line.split()) for line in out.getvalue().splitlines()]
    assert "Of 6 that followed another, 3 began with the whole of it." in lines
    assert any(line.startswith(f"the entry Old Patience Edited 2 33% {-(-wasted // BLOCK)} $") for line in lines)
    assert any(line.startswith("the card's description Edited 1") for line in lines)
    assert any(line.startswith("the whole prompt Cache expired 1") for line in lines)


def test_the_report_names_a_wrong_account(tale):
    with pytest.raises(CommandError, match=r"no account 'carol'.*alice"):
        call_command("report", "--user", "carol")
