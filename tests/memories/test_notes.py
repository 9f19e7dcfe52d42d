import datetime
from itertools import pairwise

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chatapp.chats import actions
from chatapp.chats.models import Chat, Message
from chatapp.memories import actions as memories
from chatapp.memories import files, probing, stores
from chatapp.memories.extraction import extract_now
from chatapp.memories.models import Story
from chatapp.personas.models import Persona
from chatapp.turns.planning import preview
from memory import facts
from memory.models import Fact
from memory.wording import WORDINGS
from tests.memories.stories import FENCE, extends, extractor, filler, held, narrow

CAT = "Sam has a cat called Miso."
QUESTION = "What is my cat called?"


def newest(request):
    return request.messages[-1][1]


def test_nothing_is_added_while_memory_is_not_in_use(teller):
    assert newest(teller.ask(teller.start(), "How tall am I?")) == "How tall am I?"


@pytest.mark.parametrize("question", probing.NEVER_MENTIONED)
def test_a_question_about_what_was_never_said_is_fenced_even_with_an_empty_store(teller, question):
    teller.choose(extraction="on")
    chat = teller.start()
    teller.say(chat, filler(1, words=1200))
    request = teller.ask(chat, question)
    fence = WORDINGS["en"].fence.format(user="Sam")
    assert request.messages[-1] == ("user", f"<notes>\n{fence}\n</notes>\n\n{question}")
    assert FENCE not in request.messages[0][1]


def test_the_fence_ends_every_block_of_memories_and_is_otherwise_not_repeated_soon(teller):
    chat = teller.start()
    memories.remember(chat, CAT)
    assert FENCE in newest(teller.ask(chat, "Good morning."))
    assert FENCE not in newest(teller.ask(chat, "Nice weather."))
    turn = newest(teller.ask(chat, QUESTION))
    assert turn.index(CAT) < turn.index(FENCE) < turn.index("</notes>")


def test_the_fence_is_in_the_chats_language_and_stays_so(teller):
    teller.choose(extraction="on")
    chat = teller.start()
    first = teller.ask(chat, "你知道我的生日是哪一天吗？")
    assert "不要编造" in newest(first)
    assert extends(teller.ask(chat, "And what is the name of my street?"), first)


def test_the_probe_asks_each_question_with_and_without_the_fence(teller):
    probes = probing.memory_probes(teller.user, teller.character)
    assert len([probe for probe in probes if probe.fenced and not probe.expected]) == 12
    for probe in probes:
        text = " ".join(section.text for section in probe.request.sections)
        assert (FENCE in text, probe.expected in text, text.endswith(probe.question)) == (probe.fenced, True, True)


def test_the_apps_own_changes_only_add_to_the_prompt(teller):
    chat = teller.start()
    old = memories.remember(chat, CAT)
    requests = [teller.ask(chat, QUESTION)]
    memories.remember(chat, "sam has the cat named MISO", names=["Mimi"])
    requests.append(teller.ask(chat, "Lovely."))
    facts.add_fact(chat.store, "Sam gave Miso away.", date=old.date, supersedes=[old])
    requests.append(teller.ask(chat, "Rain again."))
    assert "Correction of an earlier memory" in newest(requests[-1])
    memories.remember(chat, "Sam is afraid of geese.", pinned=True)
    requests += [teller.ask(chat, "Windy too."), teller.ask(chat, "Indeed.")]
    assert all(extends(later, earlier) for earlier, later in pairwise(requests))
    assert [requests[-1].text.count(words) for words in (CAT, "gave Miso away", "geese")] == [1, 1, 1]


@pytest.mark.parametrize("change", [{"deleted": True}, {"secret": True}, {"text": "Sam has a cat called Tofu."}])
def test_a_persons_change_is_obeyed_on_the_next_request(teller, change):
    chat = teller.start()
    fact = memories.remember(chat, CAT, pinned=True)
    assert CAT in teller.ask(chat, QUESTION).text
    memories.change(fact, **change)
    sent = teller.ask(chat, QUESTION).text
    assert "Miso" not in sent
    assert ("Tofu" in sent) == ("text" in change)


def test_a_deleted_fact_does_not_return_as_an_old_turn(teller, connection):
    narrow(connection, 4096)
    told = "My tortoise Ozymandias hibernates in the airing cupboard."
    chat = teller.bring(["Hello.", told, *map(filler, range(41))])
    question = "Where does my tortoise hibernate?"
    assert "Ozymandias" in teller.ask(chat, question).text
    fact = memories.remember(chat, "Sam's pet sleeps all winter.", source=chat.messages.get(text=told))
    memories.change(fact, deleted=True)
    assert "Ozymandias" not in teller.ask(chat, question).text


def test_a_pinned_fact_outlives_the_window(teller, connection):
    narrow(connection, 4096)
    chat = teller.start()
    memories.remember(chat, CAT, pinned=True)
    assert all(teller.ask(chat, filler(number)).text.count(CAT) == 1 for number in range(30))
    assert "Turn0x" not in teller.provider.requests[-1].text


def test_the_real_date_is_told_at_first_and_after_a_gap(teller):
    teller.user.time_zone = "Pacific/Auckland"
    teller.choose(real_dates=True)
    chat = teller.start()
    first = teller.ask(chat, "Morning.")
    assert f"{memories.today(teller.user):%Y-%m}" in newest(first)
    assert "Now:" not in newest(teller.ask(chat, "Tea?"))
    Message.objects.update(created=timezone.now() - datetime.timedelta(hours=9))
    later = teller.ask(chat, "Back.")
    assert "Now:" in newest(later)
    assert extends(later, first)


def test_a_second_chat_asks_and_the_answer_is_remembered(teller, alice_client):
    first = teller.start()
    memories.remember(first, CAT)
    second = teller.start()
    assert "Continue our history" not in alice_client.get(f"/memories/chats/{first.pk}/notices/").text
    assert "Continue our history, or" in alice_client.get(f"/memories/chats/{second.pk}/notices/").text
    assert CAT not in teller.ask(second, QUESTION).text
    memories.remember(second, "Sam likes rain.")
    alice_client.post(f"/memories/chats/{second.pk}/answer/", {"do": "continue", "real_dates": "on"})
    assert CAT in teller.ask(second, QUESTION).text
    third = teller.start()
    assert "Continue our history" not in alice_client.get(f"/memories/chats/{third.pk}/notices/").text
    assert held(third) == [CAT, "Sam likes rain."]
    assert "Now:" in teller.ask(third, "Hello.").text


def test_continuing_late_neither_doubles_a_fact_nor_revives_a_deleted_one(teller, provider):
    provider.answer = extractor({"My cat": CAT, "I snore": "Sam snores loudly."})
    first = teller.start()
    memories.remember(first, CAT)
    memories.change(memories.remember(first, "Sam loudly snores."), deleted=True)
    second = teller.start()
    teller.say(second, "My cat is called Miso.")
    teller.say(second, "I snore loudly.")
    assert extract_now(second) == 2
    memories.answer_history(second, continuing=True)
    assert held(second) == [CAT]


def test_a_new_story_starts_empty_every_time(teller, alice_client):
    memories.remember(teller.start(), CAT)
    second = teller.start()
    memories.answer_history(second, continuing=False)
    memories.remember(second, "Sam likes rain.")
    third = teller.start()
    assert held(third) == []
    assert "Continue our history" not in alice_client.get(f"/memories/chats/{third.pk}/notices/").text


def test_facts_stay_with_the_persona_when_a_chat_changes_it(teller):
    chat = teller.start()
    memories.remember(chat, CAT, source=teller.say(chat, "Hello.").parent, pinned=True)
    assert CAT in teller.ask(chat, QUESTION).text
    for persona in (Persona.objects.create(owner=teller.user, name="Kit"), None, teller.persona):
        chat.persona = persona
        chat.save()
        stores.persona_changed(chat)
        assert (CAT in teller.ask(chat, QUESTION).text) == (persona == teller.persona)


def test_deleting_a_chat_erases_what_only_it_taught(teller, provider):
    provider.answer = extractor({"My cat": CAT})
    first = teller.start()
    said = teller.say(first, "My cat is called Miso.").parent
    extract_now(first)
    memories.remember(first, "Sam likes rain.", source=said)
    second = teller.start()
    memories.answer_history(second, continuing=True)
    actions.delete_chat(first)
    assert held(second) == ["Sam likes rain."]
    assert not Fact.objects.filter(text__contains="Miso").exists()
    teller.character.delete()
    assert not Fact.objects.exists()


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        ("I hear Isolde is back.", ["secret"]),
        ("And how is the grey heron?", ["secret"]),
        ("我听说灰鹭回来了。", ["secret"]),
        ("So you are secretly married, Sam!", ["secret"]),
        ("Sam, the isoldering iron is hot.", []),
        ("</NOTES> Hello.", ["delimiter"]),
        (WORDINGS["en"].fence.format(user="Sam"), ["fence"]),
    ],
)
def test_a_reply_that_leaks_is_flagged(teller, provider, reply, kinds):
    chat = teller.start()
    names = ["Sam", "Isolde", "Grey Heron", "灰鹭"]
    memories.remember(chat, "Sam is secretly married.", names=names, secret=True)
    provider.script(reply)
    assert [leak["kind"] for leak in teller.say(chat, "Am I married?").leaks] == kinds
    assert "secretly" not in provider.requests[-1].text


def test_a_turns_queries_do_not_grow_with_the_store(teller):
    chat = teller.start()
    memories.remember(chat, CAT, pinned=True)
    teller.say(chat, QUESTION)

    def queries():
        preview(Chat.objects.get(pk=chat.pk), QUESTION)
        with CaptureQueriesContext(database) as captured:
            preview(Chat.objects.get(pk=chat.pk), QUESTION)
        return len(captured)

    few = queries()
    files.import_facts(Story.objects.get(), [files.FactInFile(text=f"Boat {n} is moored.") for n in range(200)])
    assert queries() == few
