import datetime
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from django.utils import timezone

from chatapp.chats import actions
from chatapp.chats.models import Checkpoint
from chatapp.jobs.queue import JobFailed, run_due
from chatapp.memories import actions as memories
from chatapp.memories import stores, summaries, tasks
from chatapp.memories.models import Reading
from chatapp.personas.models import Persona
from memory.models import Summary
from tests.memories.stories import extends, filler, is_aside, narrow
from tests.support.provider import End, Fail, Hold

STORY = "Sam and Mara watched the tide together."


@pytest.fixture
def chat(teller, provider, connection):
    narrow(connection, 4096)
    teller.choose(summaries=True)
    provider.answer = lambda request: STORY if is_aside(request) else "I see."
    return teller.start()


def play_to_the_step(teller, chat, after_each):
    for number in range(60):
        request = teller.ask(chat, filler(number, words=60))
        if Checkpoint.objects.filter(first_depth__gt=0).exists():
            return request
        assert STORY not in request.text
        after_each()
    raise AssertionError("The window never stepped.")


def test_one_summary_is_made_from_the_warm_prefix_and_waits_for_the_step(teller, provider, chat):
    stepped = play_to_the_step(teller, chat, run_due)
    (call,) = teller.asides
    assert extends(call, provider.requests[provider.requests.index(call) - 1])
    assert STORY in stepped.messages[1][1]


def test_a_late_summary_is_appended(teller, chat):
    stepped = play_to_the_step(teller, chat, lambda: None)
    run_due()
    following = teller.ask(chat, "Go on.")
    assert extends(following, stepped)
    assert STORY in following.messages[-1][1]
    assert teller.ask(chat, "And then?").text.count(STORY) == 1


def test_the_next_chat_starts_from_the_summary_of_the_last(teller, chat):
    teller.say(chat, "Look at the tide.")
    Reading.objects.update(waiting_since=timezone.now() - datetime.timedelta(days=2), idle_at=None)
    tasks.start_due_readings()
    run_due()
    second = teller.start()
    memories.answer_history(second, continuing=True)
    assert STORY in teller.ask(second, "Hello again.").messages[1][1]


def test_a_new_chat_ends_the_last_without_waiting_for_the_night(teller, chat):
    teller.say(chat, "Look at the tide.")
    second = teller.start()
    memories.answer_history(second, continuing=True)
    tasks.start_due_readings()
    run_due()
    assert STORY in teller.ask(second, "Hello again.").text


@pytest.mark.parametrize("steps", [[""], ["<think>Hm, so they met.</think> "], ["Sam and", End("length")], [Fail(402)]])
def test_an_empty_or_failed_answer_replaces_nothing(teller, provider, alice_client, chat, steps):
    teller.say(chat, "Look at the tide.")
    summaries.summarize(chat, ending=True)
    teller.say(chat, "It has turned.")
    provider.script(*steps)
    with pytest.raises(JobFailed):
        summaries.summarize(chat, ending=True)
    assert summaries.latest(chat).text == STORY
    assert "summary could not be written" in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text


def test_a_summary_that_exists_is_offered_free_and_can_be_edited(teller, connection, alice_client):
    narrow(connection, 4096)
    chat = teller.bring(["Hello.", *map(filler, range(40))])
    summaries.keep_imported(chat, chat.messages.get(depth=30), STORY)
    assert STORY not in teller.ask(chat, "Hello.").text
    assert "Use the summary" in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text
    alice_client.post(f"/memories/chats/{chat.pk}/answer/", {"do": "take_summary"})
    assert STORY in teller.ask(chat, "Hello?").text
    alice_client.post(f"/memories/chats/{chat.pk}/summary/", {"summary-text": "They only quarrelled."})
    sent = teller.ask(chat, "Well.").text
    assert (STORY in sent, "They only quarrelled." in sent, teller.asides) == (False, True, [])


def test_a_summary_that_covers_a_deleted_fact_is_held_back_until_it_is_checked(teller, alice_client, chat):
    fact = memories.remember(chat, "Sam owes a debt.", source=teller.say(chat, "I owe money.").parent)
    summaries.summarize(chat, ending=True)
    second = teller.start()
    memories.answer_history(second, continuing=True)
    assert STORY in teller.ask(second, "Hello again.").text
    assert "Check the summary" in alice_client.post(f"/memories/facts/{fact.pk}/", {"do": "delete"}).text
    assert STORY not in teller.ask(second, "Well.").text
    assert "held back" in alice_client.get(f"/memories/chats/{second.pk}/notices/").text
    alice_client.post(f"/memories/chats/{second.pk}/summary/", {"summary-text": STORY})
    assert STORY in teller.ask(second, "So.").text


def test_a_new_summary_that_tells_a_secret_is_held_back_until_the_secret_is_lifted(teller, chat):
    teller.say(chat, "Look.")
    fact = memories.remember(chat, "Sam watched the tide.", secret=True)
    summaries.summarize(chat, ending=True)
    assert Summary.objects.get().flagged
    memories.change(fact, secret=False)
    assert not Summary.objects.get().flagged


def next_chat(teller, persona=None):
    second = teller.start(persona=persona)
    memories.answer_history(second, continuing=True)
    return second


@pytest.mark.parametrize(
    ("change", "sent"),
    [
        (actions.delete, False),
        (lambda message: actions.set_hidden(message, True), False),
        (lambda message: actions.edit(message, "Look at teh moon."), False),
        (lambda message: actions.edit(message, "Look at the tide."), True),
    ],
    ids=["deleted", "hidden", "reworded", "typo mended"],
)
def test_a_summary_does_not_go_on_telling_a_message_that_was_taken_back(teller, chat, change, sent):
    said = teller.say(chat, "Look at teh tide.").parent
    summaries.summarize(chat, ending=True)
    second = next_chat(teller)
    teller.say(second, "Hello again.")
    summaries.summarize(second, ending=True)
    change(said)
    # Lifting a secret releases only the summaries that were held back for it.
    memories.change(memories.remember(chat, "Sam owes a debt.", secret=True), secret=False)
    assert (STORY in teller.ask(second, "Well.").text) == sent
    assert (STORY in teller.ask(next_chat(teller), "Hello.").text) == sent


def test_a_message_after_the_summary_can_be_deleted_freely(teller, chat):
    teller.say(chat, "Look at the tide.")
    summaries.summarize(chat, ending=True)
    actions.delete(teller.say(chat, "The tide again.").parent)
    assert STORY in teller.ask(next_chat(teller), "Hello again.").text


def test_a_summary_is_held_back_if_its_message_is_hidden_while_it_is_written(teller, provider, chat):
    said = teller.say(chat, "Look at the tide.").parent
    with ThreadPoolExecutor(1) as pool:
        provider.script(hold := Hold(), STORY)
        writing = pool.submit(summaries.summarize, chat, ending=True)
        provider.wait_for_requests(2)
        actions.set_hidden(said, True)
        hold.release()
        pool.submit(connections.close_all)
        writing.result()
    assert STORY not in teller.ask(next_chat(teller), "Hello again.").text


@pytest.mark.parametrize("spoke", [True, False], ids=["after speaking", "before speaking"])
def test_a_summary_does_not_carry_one_personas_words_into_anothers_chats(teller, chat, spoke):
    if spoke:
        teller.say(chat, "Look at the tide.")
    chat.persona = Persona.objects.create(owner=teller.user, name="Kit")
    chat.save()
    stores.persona_changed(chat)
    teller.say(chat, "I am Kit.")
    summaries.summarize(chat, ending=True)
    assert summaries.latest(chat).text == STORY
    assert (STORY in teller.ask(next_chat(teller, chat.persona), "Hello again.").text) != spoke
