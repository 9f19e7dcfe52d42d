import datetime
import json
from pathlib import Path

import pytest
from django.db import connection as database
from django.test.utils import CaptureQueriesContext

from chatapp.chats import actions, tree
from chatapp.chats.models import Message, Speaker
from chatapp.connections.models import Connection
from chatapp.lore import meaning
from chatapp.memories import recall
from chatapp.memories.actions import remember
from chatapp.memories.stores import persona_changed
from chatapp.memories.tools import run_tool
from chatapp.prompt.notes import NoteKind
from chatapp.turns.setup import load_setup
from chatapp.turns.window import first_depth
from memory import facts
from memory.models import Vector
from providers.types import ToolCall
from tests.bench import paraphrase

PARROT, ASK_PARROT = "Wren's aunt has a parrot called Bodufeka.", "What was my aunt's parrot called again?"
LOCKER, ASK_LOCKER = "By the way, the code of my gym locker is 4471.", "What was the code of my gym locker?"


def said(story, provider, text):
    """The last message of the request that the text leads to."""
    story.say(text)
    return json.dumps(provider.requests[-1].body["messages"][-1], ensure_ascii=False)


def recalled(story, text):
    return recall.recall(load_setup(story.chat), text, noted=set(), window=[], first_depth=0)


def test_a_relevant_fact_comes_once_and_the_others_stay_out(story, provider):
    remember(story.chat, PARROT)
    remember(story.chat, "Wren is allergic to peanuts.")
    assert "Bodufeka" not in said(story, provider, "Nice weather today.")
    assert "Bodufeka" in said(story, provider, ASK_PARROT)
    assert "Bodufeka" not in said(story, provider, ASK_PARROT)
    assert "peanuts" not in provider.requests[-1].text


def test_each_of_many_like_facts_is_the_first_for_its_question(story, embedding_model):
    for person in ("aunt", "uncle", "cousin", "godmother", "landlord"):
        for thing in ("parrot", "violin", "tortoise", "sailboat"):
            fact = remember(story.chat, f"Wren's {person} has a {thing} called Galomali.")
            recall.wait_until_ready(load_setup(story.chat))
            assert recalled(story, f"What was my {person}'s {thing} called again?")[0].id == fact.pk


def test_a_new_fact_is_found_by_meaning_on_the_very_next_turn(story, embedding_model):
    remember(story.chat, PARROT)
    recall.wait_until_ready(load_setup(story.chat))
    cello = remember(story.chat, "Wren plays the cello.")
    assert [note.id for note in recalled(story, "Which instrument did I learn?")] == [cello.pk]


@pytest.mark.parametrize("change", [{"deleted": True}, {"secret": True}, {"text": "Wren likes toast."}], ids=str)
def test_a_changed_fact_is_gone_at_once(story, change):
    fact = remember(story.chat, PARROT)
    assert recalled(story, ASK_PARROT)
    facts.change_fact(fact, **change)
    assert not recalled(story, ASK_PARROT)


def test_a_deleted_fact_leaves_no_vector(story, embedding_model):
    fact = remember(story.chat, PARROT)
    recall.wait_until_ready(load_setup(story.chat))
    assert Vector.objects.count() == 1
    facts.change_fact(fact, deleted=True)
    recall.wait_until_ready(load_setup(story.chat))
    assert not Vector.objects.exists()


def test_a_fact_is_found_by_its_alias_its_source_and_its_date(story):
    story.say("We took the night ferry past the lighthouse.")
    fact = remember(story.chat, "Wren visited Anna.", source=story.path[1], names=["Anna", "Nushka"])
    facts.change_fact(fact, date=datetime.date(2026, 3, 14))
    for question in ("How is Nushka?", "Remember the ferry?", "What happened in March?"):
        assert [note.id for note in recalled(story, question)] == [fact.pk]


def test_a_fact_drawn_from_a_message_in_the_window_is_not_repeated(story, provider):
    story.say("My aunt's parrot is called Bodufeka.")
    cites = [facts.Citation(story.chat_id, story.path[1].pk)]
    facts.add_fact(story.chat.store, PARROT, date=datetime.date(2026, 3, 14), cites=cites)
    assert recalled(story, ASK_PARROT)
    assert "Bodufeka" not in said(story, provider, ASK_PARROT)


def test_the_caps_on_count_and_tokens_hold(story):
    for number in range(12):
        remember(story.chat, f"Wren has a parrot called Polly{number}.")
    assert len(recalled(story, "Tell me about my parrots.")) == 8
    story.set(recall_tokens=60)
    assert len(recalled(story, "Tell me about my parrots.")) == 2
    story.set(recall_count=0)
    assert not recalled(story, "Tell me about my parrots.")


def test_a_turn_that_recalls_nothing_costs_one_query(story):
    remember(story.chat, PARROT)
    recalled(story, ASK_PARROT)
    setup = load_setup(story.chat)
    assert setup.settings.recall_count
    with CaptureQueriesContext(database) as queries:
        recall.recall(setup, "Nice weather today.", noted=set(), window=[], first_depth=0)
    assert len(queries) == 1


@pytest.fixture
def long_story(make_story, provider):
    """The locker's code is in its third message, which has left the window."""
    story = make_story(greetings=[])
    Connection.objects.update(chosen_context=2048)
    filler = "We walk on across the flats, and the salt crunches underfoot while the wind keeps rising. " * 3
    texts = [filler, filler, f"{filler}{LOCKER} {filler}", *[filler] * 57]
    speakers = (Speaker.USER, Speaker.CHARACTER)
    tree.add_history(story.chat, ([Message(speaker=speakers[n % 2], text=text)] for n, text in enumerate(texts)))
    story.say("Onward.")
    assert first_depth(story.chat) > 3
    return story


def test_an_old_turn_returns_once_as_a_short_excerpt(long_story, provider):
    notes = said(long_story, provider, ASK_LOCKER)
    assert LOCKER in notes
    assert notes.count("salt crunches") <= 2
    assert "4471" not in said(long_story, provider, "And the gym locker's code, once more?")


def test_an_old_turn_stays_out_if_the_window_matches_as_well(long_story, provider):
    long_story.say("I changed the code of my gym locker to 9000.")
    assert "4471" not in said(long_story, provider, ASK_LOCKER)
    assert "Memory" not in said(long_story, provider, "Does the salt still crunch underfoot on the flats?")


def withhold(story, **how):
    facts.change_fact(remember(story.chat, "Wren goes swimming.", source=story.path[2]), **how)


def withhold_and_change_persona(story):
    withhold(story, secret=True)
    story.update(persona=None)
    persona_changed(story.chat)


@pytest.mark.parametrize("already_recalled", [False, True])
@pytest.mark.parametrize(
    "bar",
    [
        lambda story: actions.set_hidden(story.path[2], True),
        lambda story: actions.delete(story.path[2]),
        lambda story: actions.edit(story.path[2], "Nothing to say."),
        lambda story: withhold(story, deleted=True),
        lambda story: withhold(story, secret=True),
        lambda story: remember(story.chat, "The code of Wren's gym locker is 4471.", secret=True),
        withhold_and_change_persona,
    ],
    ids=["hidden", "deleted", "edited", "deleted fact", "secret fact", "secret without a source", "other persona"],
)
def test_a_barred_turn_is_never_sent(long_story, provider, bar, already_recalled):
    assert ("4471" in said(long_story, provider, ASK_LOCKER if already_recalled else "Hm.")) == already_recalled
    bar(long_story)
    long_story.say(ASK_LOCKER)
    assert "4471" not in provider.requests[-1].text


def test_an_edited_old_turn_is_found_by_its_new_words(long_story, provider):
    long_story.say("Hm.")
    actions.edit(long_story.path[4], "I buried the silver compass under the elm.")
    assert "under the elm" in said(long_story, provider, "Where did I bury the silver compass?")


def test_turns_of_an_abandoned_branch_are_not_recalled(long_story, provider):
    long_story.say("Hm.")
    long_story.branch(long_story.path[2], "I own a purple kayak named Gull.")
    for _ in range(12):
        long_story.say("We walk on and on across the endless flats. " * 20)
    assert first_depth(long_story.chat) > 3
    assert "4471" not in said(long_story, provider, ASK_LOCKER)
    assert "Gull" in said(long_story, provider, "What is my purple kayak named?")


def test_old_turns_can_be_switched_off(long_story, provider):
    long_story.set(recall_old_turns=False)
    assert "4471" not in said(long_story, provider, ASK_LOCKER)


def search(story, tool, query, noted=()):
    call = ToolCall("1", tool, json.dumps({"query": query}))
    return run_tool(load_setup(story.chat), call, noted=set(noted))


def test_search_memory_finds_facts_and_old_turns_but_no_secret(long_story):
    fact = remember(long_story.chat, "Wren's gym is on Alder Street.")
    remember(long_story.chat, "Wren stole a trophy from the gym.", secret=True)
    found = {note.key for note in search(long_story, "search_memory", "gym")}
    assert found == {(NoteKind.FACT, fact.pk), (NoteKind.TURN, long_story.path[2].pk)}


def overturn_the_locker(story):
    old = remember(story.chat, "Wren goes swimming.", source=story.path[2])
    return facts.add_fact(story.chat.store, "Wren gave up sport.", date=datetime.date(2027, 1, 1), supersedes=[old])


def test_search_memory_gives_an_outdated_turn_with_what_replaced_it(long_story):
    newer = overturn_the_locker(long_story)
    found = [note.key for note in search(long_story, "search_memory", "gym locker")]
    assert found == [(NoteKind.FACT, newer.pk), (NoteKind.TURN, long_story.path[2].pk)]


def test_resident_entries_stay_searchable_without_using_up_a_place(story):
    ids = [story.add_entry(f"key{n}", f"Tower number{n} has a bronze bell.").pk for n in range(9)]
    found = search(story, "search_lore", "bronze bell", noted=[(NoteKind.LORE, id) for id in ids[:3]])
    assert [note.id for note in found] == ids[:8]
    assert [note.why == "resident" for note in found] == [True] * 3 + [False] * 5


def test_search_lore_keeps_the_authors_exclusions(story):
    allowed = story.add_entry("open", "A bronze bell.")
    for fields in ({"enabled": False}, {"by_meaning": False}, {"delay": 50}, {"filter_names": ["Someone Else"]}):
        story.add_entry("shut", "A bronze bell.", **fields)
    assert [note.id for note in search(story, "search_lore", "bronze bell")] == [allowed.pk]


@pytest.mark.parametrize("arguments", ["", "{", "[]", "null", '{"query": 3}', '{"query": " "}', '{"query": "\\ud800"}'])
def test_a_malformed_search_finds_nothing(story, arguments):
    story.add_entry("open", "A bronze bell.")
    assert run_tool(load_setup(story.chat), ToolCall("1", "search_lore", arguments), noted=set()) == []


def test_search_lore_answers_every_quiz_question_with_all_entries_resident(story, embedding_model):
    path = Path(paraphrase.__file__).with_name("referee") / "scenarios" / "deep-lore.json"
    scenario = json.loads(path.read_bytes())
    book = json.loads((path.parent / scenario["card"]).read_bytes())["data"]["character_book"]
    ids = {
        entry["id"]: story.add_entry(" ".join(entry["keys"]), entry["content"], title=entry["comment"]).pk
        for entry in book["entries"]
    }
    meaning.wait_until_ready(load_setup(story.chat))
    for item in scenario["quiz"]:
        found = search(story, "search_lore", item["question"], noted=[(NoteKind.LORE, id) for id in ids.values()])
        assert ids[item["needs"][0]] in [note.id for note in found[:5]], item["question"]


@pytest.mark.parametrize("already_recalled", [False, True])
def test_an_excerpt_whose_fact_is_superseded_is_followed_by_one_correction(long_story, provider, already_recalled):
    long_story.say(ASK_LOCKER if already_recalled else "Hm.")
    before = provider.requests[-1]
    overturn_the_locker(long_story)
    long_story.say(ASK_LOCKER)
    long_story.say("Hm.")
    sent = provider.requests[-1]
    assert sent.text.count("Wren gave up sport.") == 1
    assert sent.text.index("4471") < sent.text.index("Correction of an earlier memory")
    assert sent.messages[: len(before.messages)] == before.messages
