"""What memory does when the model, the persona or the story changes while work is waiting."""

import datetime

import pytest
from django.utils import timezone

from chatapp.chats import actions as chats
from chatapp.chats.models import Chat
from chatapp.connections.models import Connection
from chatapp.jobs.models import Job
from chatapp.jobs.queue import run_due
from chatapp.memories import actions, segments, stores, summaries, tasks
from chatapp.memories.extraction import extract_now
from chatapp.memories.models import Reading, Story
from chatapp.personas.models import Persona
from chatapp.usage.models import Call
from memory.models import Summary
from tests.memories.stories import extractor, held

CAT = "Sam has a cat called Miso."


@pytest.fixture
def chat(teller, provider):
    provider.answer = extractor({"My cat": CAT})
    chat = teller.start()
    teller.say(chat, "My cat is called Miso.")
    return chat


def become(chat, persona):
    chat = Chat.objects.get(pk=chat.pk)
    chat.persona = persona
    chat.save()
    stores.persona_changed(chat)
    return chat


@pytest.mark.parametrize("change", [{"free": False}, {"model": "dearer"}], ids=str)
@pytest.mark.parametrize(
    "ask",
    [
        lambda chat: tasks.start_extraction(chat, asked=True),
        lambda chat: tasks.start_summary(chat, asked=True, ending=True),
    ],
    ids=["extraction", "summary"],
)
def test_work_asked_of_one_model_is_not_paid_to_another(teller, chat, ask, change):
    Connection.objects.update(free="free" in change)
    job = ask(chat)
    Connection.objects.update(**change)
    run_due()
    assert not teller.asides
    assert "model has changed" in Job.objects.get(pk=job.pk).error
    ask(Chat.objects.get())
    run_due()
    assert len(teller.asides) == 1


def test_a_deactivated_account_spends_nothing_more(teller, chat):
    teller.choose(extraction="on", summaries=True)
    tasks.start_extraction(chat, asked=True)
    tasks.start_summary(chat, asked=True, ending=True)
    teller.user.is_active = False
    teller.user.save()
    run_due()
    assert not teller.asides


def test_a_cold_call_does_not_make_the_next_one_resend_the_window(teller, chat, monkeypatch):
    teller.say(chat, "The ferry was late.")
    Call.objects.update(started=timezone.now() - datetime.timedelta(days=30))
    monkeypatch.setattr(segments, "MOST_MESSAGES", 3)
    extract_now(chat)
    assert "My cat" not in teller.asides[1].text


def test_the_authored_layout_has_no_warm_prefix_to_resend(teller, chat):
    extract_now(chat)
    teller.choose(layout="authored")
    teller.say(chat, "The ferry was late.")
    extract_now(chat)
    assert "My cat" not in teller.asides[-1].text


def test_what_one_persona_told_is_not_read_into_anothers_story(teller, chat):
    chat = become(chat, Persona.objects.create(owner=teller.user, name="Ilse"))
    extract_now(chat)
    assert held(chat) == []
    chat = become(chat, teller.persona)
    assert Reading.objects.get().waiting_since
    extract_now(chat)
    assert held(chat) == [CAT]


@pytest.mark.parametrize("mark", ["secret", "deleted"])
def test_what_a_chat_withholds_stays_withheld_when_it_joins_the_history(teller, chat, mark):
    actions.remember(chat, CAT)
    summaries.write(chat, f"They met. {CAT}")
    second = teller.start()
    actions.change(actions.remember(second, CAT), **{mark: True})
    actions.answer_history(second, continuing=True)
    assert held(second) == []
    assert Summary.objects.get().flagged


def test_deleting_the_first_chat_leaves_the_second_to_be_continued(teller, chat):
    second = teller.start()
    actions.remember(second, CAT)
    chats.delete_chat(chat)
    third = teller.start()
    actions.answer_history(third, continuing=True)
    assert held(third) == [CAT]


def test_deleting_a_chat_keeps_what_another_left_in_its_story(teller, chat):
    extract_now(chat)
    second = teller.start()
    actions.answer_history(second, continuing=True)
    stores.choose_story(Story.objects.get(), "ask")
    chat = become(chat, Persona.objects.create(owner=teller.user, name="Ilse"))
    chats.delete_chat(second)
    assert held(become(chat, teller.persona)) == [CAT]
