from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connections

from chatapp.chats import actions, tree
from chatapp.chats.errors import Refused
from chatapp.chats.models import UNDO_PERIOD, Message, Speaker, Status
from chatapp.chats.tasks import erase_deleted_messages
from chatapp.site.limits import MESSAGE_CHARACTERS
from tests.support.story_fixtures import write


def texts(story):
    return [message.text for message in story.path]


def test_every_greeting_is_a_swipe_with_its_macros_filled_in(make_story):
    story = make_story(greetings=["", "Hello, {{user}}.", "I am {{char}}."])
    assert texts(story) == ["Hello, Wren."]
    actions.select(tree.siblings(story.last).last())
    assert texts(story) == ["I am Maren."]


def test_a_repeated_send_does_nothing(story):
    send = {"send_id": uuid4(), "follows": story.last.pk}
    reply = actions.send(story.chat, "Knock.", **send)
    assert actions.send(story.chat, "Knock.", **send) is None
    write(reply)
    assert actions.send(story.chat, "Knock.", **send) is None
    assert len(story.path) == 3


def test_a_send_from_a_stale_tab_is_refused(story):
    seen = story.last.pk
    story.say("From one tab.")
    with pytest.raises(Refused, match="moved on"):
        actions.send(story.chat, "From another.", send_id=uuid4(), follows=seen)


def test_sends_at_the_same_moment_start_one_reply(story):
    chat, seen = story.chat, story.last.pk

    def send(number):
        try:
            return actions.send(chat, f"Tab {number}.", send_id=uuid4(), follows=seen)
        except Refused:
            return None
        finally:
            connections.close_all()

    with ThreadPoolExecutor(6) as pool:
        assert sum(reply is not None for reply in pool.map(send, range(6))) == 1
    assert len(story.path) == 3


def test_the_path_cannot_change_under_a_live_reply(story):
    greeting = story.last
    story.begin("Knock.")
    with pytest.raises(Refused, match="still being written"):
        actions.delete(greeting)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("x" * (MESSAGE_CHARACTERS + 1), {}, "at most"),
        ("Hello.", {"speaker": Speaker.CHARACTER}, "as yourself"),
        ("{{setvar::a::xxxxxxxx}}" + "{{setvar::a::{{getvar::a}}{{getvar::a}}}}" * 40, {}, "(?i)macro"),
    ],
    ids=["too long", "as the character", "runaway macros"],
)
def test_a_bad_send_is_refused_and_leaves_nothing(story, text, options, words):
    with pytest.raises(Refused, match=words):
        story.begin(text, **options)
    assert texts(story) == ["Well met."]


def test_going_back_to_a_swipe_restores_all_that_followed_it(story):
    first = story.say("One.")
    story.say("Two.")
    before = texts(story)
    story.swipe(first)
    story.say("Other.")
    assert texts(story) == ["Well met.", "One.", "Reply number 3.", "Other.", "Reply number 4."]
    actions.select(first)
    assert texts(story) == before


def test_a_branch_can_start_anywhere_and_the_old_one_is_kept(story):
    first = story.say("One.")
    old_end = story.say("Two.")
    actions.branch_from(first)
    story.say("Another two.")
    assert texts(story)[3] == "Another two."
    actions.select(old_end)
    assert texts(story)[3] == "Two."


def test_editing_a_reply_as_a_branch_calls_no_model(story, provider):
    reply = story.say("One.")
    assert story.branch(reply, "My own words.") is None
    assert (story.last.text, tree.siblings(story.last).count(), len(provider.requests)) == ("My own words.", 2, 1)


def test_deleting_the_last_swipe_shows_another_and_undo_brings_it_back(story):
    first = story.say("One.")
    second = story.swipe()
    actions.delete(second)
    assert story.last == first
    actions.undo_delete(second)
    assert story.last == second


def test_sending_nothing_after_an_unanswered_message_answers_it(story, provider):
    actions.delete(story.say("One."))
    assert story.say("").status == Status.DONE
    assert provider.requests[1].messages == provider.requests[0].messages


def test_a_deleted_message_is_erased_once_it_cannot_be_undone(story):
    reply = story.say("A secret.")
    message, recent = story.path[1], reply
    actions.delete(message)
    actions.delete(recent)
    Message.objects.filter(pk=message.pk).update(deleted_at=message.deleted_at - UNDO_PERIOD - timedelta(seconds=1))
    erase_deleted_messages()
    assert list(Message.objects.filter(depth__gt=0).order_by("depth").values_list("text", flat=True)) == [
        "",
        recent.text,
    ]
    with pytest.raises(Refused, match="too long ago"):
        actions.undo_delete(message)


def test_sending_nothing_after_a_failure_tries_that_reply_again(story, provider):
    provider.script("")
    failed = story.say("One.")
    assert story.say("").pk == failed.pk
    assert provider.requests[1].raw == provider.requests[0].raw
