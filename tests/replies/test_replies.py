import asyncio
from datetime import timedelta
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from channels.layers import get_channel_layer
from django.utils import timezone

from chatapp.chats import actions
from chatapp.chats.errors import Refused
from chatapp.chats.models import Checkpoint, Message, Status
from chatapp.replies import events, leases, runner
from chatapp.replies.drafts import draft_line
from chatapp.usage.models import Call
from tests.support.provider import Drop, End, Fail, Hold, Think
from tests.support.story_fixtures import write


async def until(condition):
    async with asyncio.timeout(30):
        while not await sync_to_async(condition)():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def while_held(story, provider, interrupt):
    """Lets `interrupt` act on a reply once its first words are in the database."""
    provider.script("The door ", Hold(), "opens.")
    reply = story.begin("Knock.")

    async def run():
        task = await runner.start(reply)
        await until(lambda: story.last.text == "The door ")
        await interrupt(reply)
        await task

    async_to_sync(run)()
    return Message.objects.filter(pk=reply.pk).first()


def test_a_reply_is_saved_with_its_usage(story, provider):
    provider.script(Think("Who knocks?"), "The door ", "opens.")
    reply = story.say("Knock.")
    assert (reply.text, reply.thinking, reply.status, reply.lease) == ("The door opens.", "Who knocks?", "done", None)
    assert Call.objects.get(message=reply).prompt == provider.requests[0].bill.prompt


def test_thinking_stays_out_of_later_prompts(story, provider):
    provider.script(Think("A private thought."), "Come in.")
    story.say("Knock.")
    story.say("Thanks.")
    assert b"private thought" not in provider.requests[1].raw


def test_stop_keeps_the_text_so_far(story, provider):
    reply = while_held(story, provider, lambda reply: runner.stop(reply.chat))
    assert (reply.text, reply.status) == ("The door ", Status.STOPPED)
    assert Call.objects.get().problem == "stopped"


def test_another_process_can_stop_a_reply(story, provider):
    reply = while_held(story, provider, lambda reply: sync_to_async(actions.request_stop)(reply.chat))
    assert (reply.text, reply.status) == ("The door ", Status.STOPPED)


def test_shutting_down_interrupts_a_reply(story, provider):
    reply = while_held(story, provider, lambda reply: runner.shutdown())
    assert (reply.text, reply.status) == ("The door ", Status.INTERRUPTED)


def test_deleting_the_chat_ends_its_reply(story, provider):
    async def delete(reply):
        await sync_to_async(lambda: actions.delete_chat(story.chat))()

    assert while_held(story, provider, delete) is None
    assert Call.objects.get().ended


def test_a_dropped_stream_keeps_the_text_so_far(story, provider):
    provider.script("The door ", Drop())
    reply = story.say("Knock.")
    assert (reply.text, reply.status) == ("The door ", Status.FAILED)
    assert reply.error


def test_a_refusal_keeps_the_users_text_and_a_retry_leaves_no_empty_swipe(story, provider):
    provider.script(Fail(401))
    failed = story.say("Knock.")
    assert "key" in failed.error
    retried = story.swipe()
    assert (retried.pk, retried.status, retried.error) == (failed.pk, Status.DONE, "")
    assert provider.requests[0].raw == provider.requests[1].raw
    assert [message.text for message in story.path] == ["Well met.", "Knock.", retried.text]


@pytest.mark.parametrize(("steps", "words"), [([""], "nothing"), ([Think("Hm."), End("length")], "output limit")])
def test_an_empty_answer_is_a_failure_that_says_why(story, provider, steps, words):
    provider.script(*steps)
    reply = story.say("Knock.")
    assert reply.status == Status.FAILED
    assert words in reply.error


def test_without_a_connection_the_reply_says_what_to_do(story, connection):
    connection.delete()
    assert "Add a connection" in story.say("Knock.").error


def test_characters_that_a_database_refuses_are_dropped(story, provider):
    provider.script("a\0b")
    assert story.say("c\0d\ud800").text == "ab"
    assert story.path[1].text == "cd?"


def test_a_cut_off_reply_is_continued_in_place_on_the_same_prefix(story, provider):
    provider.script("The door", End("length"))
    provider.script("opens.")
    cut = story.say("Knock.")
    assert cut.status == Status.CUT_OFF
    whole = story.go_on_with_last()
    assert (whole.pk, whole.text, whole.status) == (cut.pk, "The door opens.", Status.DONE)
    story.say("I step in.")
    first, second, third = (request.messages for request in provider.requests)
    assert second[:-1] == [*first, ("assistant", "The door")]
    assert third[:-1] == [*second, ("assistant", "opens.")]


def test_a_failed_continuation_changes_nothing(story, provider):
    provider.script("The door", End("length"))
    provider.script(Fail(402))
    story.say("Knock.")
    reply = story.go_on_with_last()
    assert (reply.text, reply.seams, reply.status) == ("The door", [], Status.FAILED)


def test_a_lapsed_lease_interrupts_the_reply_and_frees_the_chat(story):
    abandoned = story.begin("Knock.")
    with pytest.raises(Refused, match="still being written"):
        story.say("Hello?")
    assert leases.interrupt_lapsed() == 0
    Message.objects.filter(pk=abandoned.pk).update(text="The do", lease_until=timezone.now() - timedelta(seconds=1))
    assert story.say("Hello?").status == Status.DONE
    abandoned.refresh_from_db()
    assert (abandoned.text, abandoned.status) == ("The do", Status.INTERRUPTED)


def test_a_writer_that_lost_its_lease_writes_nothing(story, provider):
    async def take_over(reply):
        await Message.objects.filter(pk=reply.pk).aupdate(lease=uuid4(), text="Another's words")

    assert while_held(story, provider, take_over).text == "Another's words"


def test_the_row_and_any_one_frame_give_the_whole_text(story, provider):
    provider.script("The door ", hold := Hold(), "opens ", end := Hold(), "wide.")
    reply = story.begin("Knock.")

    async def join_late():
        task = await runner.start(reply)
        await until(lambda: story.last.text)
        layer = get_channel_layer()
        channel = await layer.new_channel()
        await layer.group_add(events.group(reply.chat_id), channel)
        stored = (await Message.objects.aget(pk=reply.pk)).text
        hold.release()
        while "opens" not in (frame := await layer.receive(channel))["text"]:
            pass
        stored = stored if frame["offset"] <= len(stored) else (await Message.objects.aget(pk=reply.pk)).text
        end.release()
        await task
        return stored[: frame["offset"]] + frame["text"]

    assert async_to_sync(join_late)() == "The door opens "


def test_an_overlong_prompt_steps_the_window_and_is_tried_once_more(story, provider, connection):
    provider.answer = lambda request: "The salt flats run on and on. " * 20
    for number in range(12):
        story.say(f"Mile {number}.")
    provider.context = provider.requests[-1].bill.prompt
    assert story.say("Are we there?").status == Status.DONE
    refused, retried = provider.requests[-2:]
    assert refused.bill is None
    assert retried.bill.prompt < provider.context * 0.75
    connection.refresh_from_db()
    assert connection.context == provider.context
    assert Checkpoint.objects.filter(first_depth__gt=0).count() == 1


def test_a_prompt_that_stays_too_long_fails_after_one_retry(story, provider):
    provider.script(Fail(400, "This model's maximum context length is exceeded"), times=5)
    assert story.say("Knock.").status == Status.FAILED
    assert len(provider.requests) == 2


def test_a_steer_rides_in_the_tail_of_one_request(story, provider):
    story.say("Knock.")
    write(actions.regenerate(story.last, send_id=uuid4()), steer="Make {{char}} angry.")
    story.say("Sorry.")
    plain, steered, following = provider.requests
    assert steered.text.startswith(plain.text)
    assert "Make Maren angry." in steered.messages[-1][1]
    assert "angry" not in following.text


def test_a_draft_reads_the_chats_prefix_and_stores_nothing(story, provider):
    reply = story.say("Knock.")
    provider.script("Wren: I step inside.")
    assert async_to_sync(draft_line)(story.chat) == "I step inside."
    assert provider.requests[1].messages[:-1] == [*provider.requests[0].messages, ("assistant", reply.text)]
    assert story.last == reply
