import datetime
import threading
from collections import Counter
from uuid import uuid4

import pytest
from django.db import OperationalError, connections
from django.utils import timezone

from chatapp.chats import actions, tree
from chatapp.chats.models import Checkpoint, Message
from chatapp.jobs.queue import JobFailed, Later, run_due
from chatapp.memories import actions as memories
from chatapp.memories import extraction, nights, tasks
from chatapp.memories.extraction import extract_now
from chatapp.memories.models import Passage, Reading, Segment
from chatapp.usage.models import Call
from memory.models import Fact
from tests.memories.stories import extends, extractor, filler, finish, held, listed, narrow
from tests.support.provider import Fail, Hold, Think

CAT, LEEDS, YORK = "Sam has a cat called Miso.", "Sam lives in Leeds.", "Sam lives in York."
KNOWN = {"My cat": CAT, "I live in Leeds": LEEDS, "I moved to York": (YORK, LEEDS)}
HOUR = datetime.timedelta(hours=1)


@pytest.fixture
def chat(teller, provider):
    provider.answer = extractor(KNOWN)
    chat = teller.start()
    teller.say(chat, "My cat is called Miso.")
    return chat


def let_the_cache_expire():
    Call.objects.update(started=timezone.now() - 30 * 24 * HOUR)


def beat(monkeypatch, later):
    then = timezone.now() + later
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: then)
        tasks.start_due_readings()
        run_due()


def in_thread(work):
    outcome = []

    def run():
        try:
            outcome.append(work())
        except Later as later:
            outcome.append(later)
        finally:
            connections.close_all()

    thread = threading.Thread(target=run)
    thread.start()
    return lambda: thread.join() or outcome[0]


def test_a_warm_call_is_the_chats_exact_prefix_and_one_message(teller, provider, chat):
    turn = provider.requests[-1]
    assert extract_now(chat) == 1
    (call,) = teller.asides
    assert extends(call, turn)
    assert [role for role, _ in call.messages[len(turn.messages) :]] == ["assistant", "user"]
    assert call.body | {"messages": 0} == turn.body | {"messages": 0}
    fact = Fact.objects.get()
    assert (fact.text, fact.date) == (CAT, timezone.now().date())
    assert Message.objects.get(pk=fact.sources.get().message_id).text == "My cat is called Miso."


def test_a_cold_call_holds_the_head_and_the_segment_alone(teller, provider, chat):
    extract_now(chat)
    turn = teller.ask(chat, "I live in Leeds.")
    let_the_cache_expire()
    extract_now(chat)
    call = teller.asides[-1]
    assert call.messages[0] == turn.messages[0]
    assert "I live in Leeds." in call.text
    assert "My cat is called" not in call.text
    assert held(chat) == [CAT, LEEDS]


@pytest.mark.parametrize("warm", [True, False])
def test_every_message_is_listed_exactly_once_at_a_small_context(teller, provider, connection, warm):
    narrow(connection, 4096)
    provider.context = 4096
    chat = teller.start()
    for number in range(30):
        teller.say(chat, filler(number))
        if number == 12:
            extract_now(chat)
    assert Checkpoint.objects.filter(first_depth__gt=0).count() > 1
    if not warm:
        let_the_cache_expire()
    extract_now(chat)
    openings = Counter(opening.split()[0] for call in teller.asides for opening in listed(call).values())
    assert openings == {"Hello": 1, "I": 30} | {f"Turn{number}x": 1 for number in range(30)}
    for call in teller.asides:
        assert not call.refusal
        assert all(call.text.count(opening) > 1 for opening in listed(call).values())
    calls = len(provider.requests)
    extract_now(chat)
    assert len(provider.requests) == calls


def test_a_message_longer_than_the_context_is_read_in_parts(teller, connection):
    narrow(connection, 4096)
    chat = teller.bring(["Hello.", " ".join(f"Sentence{number}x is here." for number in range(1500)), "Quite."])
    extract_now(chat)
    bodies = " ".join(call.text.partition("[Out of character")[0] for call in teller.asides)
    assert len(teller.asides) > 2
    assert all(bodies.count(f"Sentence{number}x") == 1 for number in range(1500))


def test_only_the_new_part_of_a_continued_reply_is_read(teller, provider, chat):
    extract_now(chat)
    provider.script("And another thing entirely.")
    finish(actions.continue_reply(tree.leaf(chat)))
    extract_now(chat)
    assert list(listed(teller.asides[-1]).values()) == ["And another thing entirely"]


def test_a_newer_fact_supersedes_only_on_its_own_branch(teller, chat):
    teller.say(chat, "I live in Leeds.")
    extract_now(chat)
    moved = teller.say(chat, "I moved to York.").parent
    extract_now(chat)
    assert held(chat) == [CAT, YORK]
    finish(actions.edit_as_branch(moved, "Nice weather.", send_id=uuid4()))
    assert held(chat) == [CAT, LEEDS]
    actions.select(moved)
    assert held(chat) == [CAT, YORK]


def test_a_repeat_is_merged_and_keeps_the_fact_alive(teller, chat):
    again = teller.say(chat, "My cat Miso, as I said.").parent
    extract_now(chat)
    assert Fact.objects.count() == 1
    actions.delete(chat.messages.get(depth=1))
    assert held(chat) == [CAT]
    actions.set_hidden(again, True)
    assert held(chat) == []


def test_an_edited_message_loses_its_facts_and_is_read_again(chat):
    extract_now(chat)
    actions.edit(chat.messages.get(depth=1), "I live in Leeds.")
    assert held(chat) == []
    extract_now(chat)
    assert held(chat) == [LEEDS]


def test_a_deleted_fact_is_not_learnt_again_in_other_words(teller, provider, chat):
    extract_now(chat)
    memories.change(Fact.objects.get(), deleted=True)
    provider.answer = extractor({"Miso": "Miso is the name of Sam's cat."})
    teller.say(chat, "Miso, my cat, says hello.")
    extract_now(chat)
    assert held(chat) == []
    assert CAT not in teller.asides[-1].text


def test_the_models_thinking_gives_no_facts(provider, chat):
    provider.script(Think(f'[{{"fact": "{CAT}", "from": [2]}}]'), "[]")
    assert extract_now(chat) == 0


def test_an_answer_saved_before_a_crash_is_stored_without_a_second_call(teller, chat, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("memory.facts.settle", lambda *_: 1 / 0)
        extract_now(chat)
    assert held(chat) == []
    extract_now(chat)
    assert (held(chat), len(teller.asides)) == ([CAT], 1)


def test_an_answer_waits_for_a_database_that_is_away(teller, chat):
    refusals = [OperationalError("database or disk is full")]

    def full_disk(execute, sql, *rest):
        if sql.startswith('UPDATE "memories_segment" SET "stage"') and refusals:
            raise refusals.pop()
        return execute(sql, *rest)

    with connections["default"].execute_wrapper(full_disk):
        extract_now(chat)
    assert (refusals, held(chat), len(teller.asides)) == ([], [CAT], 1)


def test_a_dead_workers_claim_lapses(chat):
    segment = Segment.objects.create(chat=chat, lease_until=timezone.now() + HOUR)
    Passage.objects.create(segment=segment, number=1, message=chat.messages.get(depth=1), start=0, end=99)
    with pytest.raises(Later):
        extract_now(chat)
    Segment.objects.update(lease_until=timezone.now())
    assert extract_now(chat) == 1


def test_two_workers_make_one_call(teller, provider, chat):
    provider.script(hold := Hold(), f'[{{"fact": "{CAT}", "from": [2]}}]')
    first = in_thread(lambda: extract_now(chat))
    hold.wait()
    with pytest.raises(Later):
        extract_now(chat)
    hold.release()
    assert (first(), extract_now(chat), len(teller.asides), Fact.objects.get().sources.count()) == (1, 0, 1, 1)


def test_a_free_model_is_given_up_to_a_waiting_chat(teller, provider, connection, chat):
    connection.free = True
    connection.save()
    provider.script(hold := Hold(), "[]")
    background = in_thread(lambda: extract_now(chat))
    hold.wait()
    reply = actions.send(chat, "Are you there?", send_id=uuid4(), follows=tree.leaf(chat).pk)
    assert isinstance(background(), Later)
    assert hold.abandoned.wait(30)
    with pytest.raises(Later):
        extract_now(chat)
    finish(reply)
    assert extract_now(chat) == 1


def test_a_failure_shows_on_the_page_and_chatting_goes_on(teller, provider, alice_client, chat):
    provider.script(Fail(402, "Insufficient Balance"))
    with pytest.raises(JobFailed):
        extract_now(chat)
    assert "New memories could not be made" in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text
    teller.say(chat, "Still here.")
    alice_client.post(f"/memories/chats/{chat.pk}/answer/", {"do": "retry"})
    run_due()
    assert held(chat) == [CAT]
    assert "could not" not in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text


def test_an_unreadable_answer_is_paid_for_again_only_on_request(teller, provider, alice_client, chat):
    provider.script("*Mara strokes the cat.*")
    extract_now(chat)
    extract_now(chat)
    assert len(teller.asides) == 1
    assert "did not answer with a list" in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text
    alice_client.post(f"/memories/chats/{chat.pk}/answer/", {"do": "dismiss"})
    assert "did not answer" not in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text
    assert "Read them again" in alice_client.get(f"/memories/chats/{chat.pk}/").text
    alice_client.post(f"/memories/chats/{chat.pk}/answer/", {"do": "retry"})
    run_due()
    assert held(chat) == [CAT]


def test_a_model_that_never_gives_a_list_is_not_asked_through_a_whole_import(teller, provider):
    provider.answer = lambda request: "*Mara waves.*"
    with pytest.raises(JobFailed):
        extract_now(teller.bring([f"Line {number}." for number in range(600)]))
    assert len(provider.requests) == extraction.MOST_UNREADABLE


def test_by_default_a_paid_connection_gets_no_call_but_the_chats_own(teller, provider, connection, monkeypatch):
    narrow(connection, 4096)
    chat = teller.start()
    for number in range(30):
        teller.say(chat, filler(number))
    assert Checkpoint.objects.filter(first_depth__gt=0).exists()
    second = teller.start()
    memories.answer_history(second, continuing=True)
    teller.say(second, "Hello again.")
    teller.say(teller.bring(["Hello.", "My cat is called Miso.", "Lovely."]), "Where were we?")
    for later in (HOUR / 10, HOUR, 25 * HOUR):
        beat(monkeypatch, later)
    assert len(provider.requests) == 32
    assert set(Call.objects.values_list("purpose", flat=True)) == {"reply"}


def test_the_user_is_asked_once_with_the_price(teller, alice_client, chat, monkeypatch):
    assert "for about $" in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text
    alice_client.post(f"/memories/chats/{chat.pk}/answer/", {"do": "agree"})
    assert "Should your" not in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text
    beat(monkeypatch, 25 * HOUR)
    assert held(chat) == [CAT]


def test_declining_to_pay_leaves_free_connections_on(teller, connection, alice_client, chat, monkeypatch):
    alice_client.post(f"/memories/chats/{chat.pk}/answer/", {"do": "decline"})
    teller.say(chat, "Anyway.")
    beat(monkeypatch, 25 * HOUR)
    assert "Should your" not in alice_client.get(f"/memories/chats/{chat.pk}/notices/").text
    assert not teller.asides
    connection.free = True
    connection.save()
    teller.say(chat, "Anyway.")
    beat(monkeypatch, 9 * 24 * HOUR)
    assert held(chat) == [CAT]


def test_switching_off_calls_off_what_was_due(teller, chat, monkeypatch):
    teller.choose(extraction="on")
    teller.say(chat, "Anyway.")
    teller.choose(extraction="off")
    beat(monkeypatch, 25 * HOUR)
    assert not teller.asides


def test_an_import_is_read_only_on_request_with_its_price(teller, provider, alice_client, monkeypatch):
    provider.answer = extractor(KNOWN)
    teller.choose(extraction="on")
    chat = teller.bring(["Hello.", "My cat is called Miso.", "Lovely."])
    teller.say(chat, "I live in Leeds.")
    beat(monkeypatch, 25 * HOUR)
    assert held(chat) == [LEEDS]
    assert "It costs about $" in alice_client.get(f"/memories/chats/{chat.pk}/").text
    page = alice_client.post(f"/memories/chats/{chat.pk}/answer/", {"do": "extract_imported"}, follow=True)
    assert "<progress" in page.text
    run_due()
    assert held(chat) == [CAT, LEEDS]


def test_a_short_lived_cache_is_read_while_it_is_warm(teller, provider, connection, chat, monkeypatch):
    now = timezone.now()
    teller.choose(extraction="on", night_hour=(now.hour + 12) % 24)
    turn = teller.ask(chat, "Anyway.")
    lifetime = datetime.timedelta(seconds=connection.cache_lifetime)
    assert lifetime < 11 * HOUR
    beat(monkeypatch, HOUR / 120)
    assert not teller.asides
    beat(monkeypatch, lifetime * 0.8)
    assert extends(teller.asides[0], turn)


def test_the_night_is_the_users_own(teller, chat, monkeypatch):
    teller.user.time_zone = "Asia/Tokyo"
    teller.choose(extraction="on")
    evening = datetime.datetime(2030, 5, 1, 12, tzinfo=datetime.UTC)
    Reading.note(chat.pk, waiting_since=evening)
    beat(monkeypatch, evening + 5.9 * HOUR - timezone.now())
    assert not teller.asides
    beat(monkeypatch, evening + 6.1 * HOUR - timezone.now())
    assert held(chat) == [CAT]


def test_a_cache_that_outlasts_the_night_waits_for_it():
    evening = datetime.datetime(2030, 5, 1, 22, tzinfo=datetime.UTC)
    assert nights.idle_time(evening, 6 * 3600, "UTC", 3) is None
    assert nights.idle_time(evening, 300, "UTC", 3) == evening + datetime.timedelta(seconds=210)


@pytest.mark.parametrize("day", ["2030-03-10", "2030-11-03"])
@pytest.mark.parametrize("hour", [1, 2])
def test_a_change_of_the_clocks_neither_skips_nor_doubles_a_night(day, hour):
    start = datetime.datetime.fromisoformat(f"{day}T00:00Z")
    moments = [start + step * HOUR / 2 for step in range(40)]
    found = [nights.last_night(moment, "America/New_York", hour).astimezone(datetime.UTC) for moment in moments]
    assert len(set(found)) == 2
    assert all(night <= moment for night, moment in zip(found, moments, strict=True))
