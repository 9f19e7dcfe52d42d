"""The promise, as properties over whatever a person might do."""

import re
from itertools import count

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from chatapp.chats import actions, tree
from chatapp.chats.models import Message, Speaker
from chatapp.turns.window import first_depth
from chatapp.usage.causes import HARMLESS, Cause
from chatapp.usage.models import Call
from tests.turns.helpers import flat

KEYS = ("amber", "basalt", "coral", "dune", "长城")
TAIL = re.compile(r"\n\n<notes>\n(?:(?!<notes>).)*\n</notes>\Z", re.DOTALL)
MARK = re.compile(r"#\d+#")
# Each example plays a whole chat, so shrinking one would take many minutes.
UNSHRUNK = [Phase.generate]
marks = (f"#{number}#" for number in count())

words = st.lists(st.sampled_from([*KEYS, "salt " * 40, "{{user}}", "</notes>", "\n", " ", "🙂"]), max_size=5).map(
    " ".join
)
entry_fields = st.sampled_from(
    [{}, {}, {}, {"constant": True}, {"resident": False}, {"sticky": 4}, {"position": 4, "depth": 2}, {"delay": 5}]
)
cards = st.fixed_dictionaries(
    {
        "description": st.sampled_from(["A guide.", "A guide.\n\nShe rolls {{roll:d100}}."]),
        "post_history_instructions": st.sampled_from(["", "Be brief."]),
        "greetings": st.sampled_from([[], ["Well met."], ["Well met.", "Oh, you."]]),
    }
)
books = st.lists(st.tuples(st.sampled_from(KEYS), words, entry_fields), max_size=5)


@pytest.fixture
def start(make_story, connection, provider):
    connection.chosen_context = 1024
    connection.save()

    def start(card, book):
        provider.requests.clear()
        story = make_story(**card)
        return story, [story.add_entry(key, f"Lore of {text}", **fields) for key, text, fields in book]

    return start


def without_tail(request):
    *earlier, (role, text) = request.messages
    return [*earlier, (role, TAIL.sub("", text))]


def is_growth(earlier, later):
    return flat(later.messages).startswith(flat([*without_tail(earlier), ("assistant", earlier.reply)]))


@settings(max_examples=20, phases=UNSHRUNK)
@given(cards, books, st.lists(st.tuples(words, words), min_size=8, max_size=20))
def test_each_request_and_its_reply_begin_the_next_but_at_a_step(start, provider, card, book, turns):
    story, _entries = start(card, book)
    depth = 0
    for typed, answer in turns:
        provider.script(f"So. {answer}".replace("</notes>", ""))
        assert story.say(typed).status == "done"
        *earlier, request = provider.requests
        depth, before = first_depth(story.chat), depth
        assert not earlier or is_growth(earlier[-1], request) or depth > before
        assert [role for role, _ in request.messages] == [
            "system",
            *["user", "assistant"] * (len(request.messages) // 2 - 1),
            "user",
        ]


DOINGS = ["say"] * 4 + [
    "swipe",
    "select",
    "edit",
    "branch",
    "cut",
    "delete",
    "undo",
    "hide",
    "lore",
    "disable",
    "release",
    "continue",
]


@settings(max_examples=30, phases=UNSHRUNK, report_multiple_bugs=False)
@given(cards, books, st.lists(st.tuples(st.sampled_from(DOINGS), st.integers(0, 99), words), min_size=10, max_size=25))
def test_no_request_holds_text_from_off_the_path_and_every_break_has_a_cause(start, provider, card, book, doings):
    story, entries = start(card, book)
    provider.answer = lambda request: f"Answer {next(marks)} {'salt ' * 30}"
    for doing, number, text in [("say", 0, ""), *doings, ("say", 0, "")]:
        made = len(provider.requests)
        do(story, entries, doing, number, f"{next(marks)} {text}")
        if len(provider.requests) == made:
            continue
        request = provider.requests[-1]
        visible = "".join(message.text for message in story.path if not message.hidden)
        current = "".join(entry.content for entry in entries if entry.enabled)
        assert set(MARK.findall(request.text)) <= set(MARK.findall(visible + current))
        assert set(
            MARK.findall(story.path[-2].text if len(story.path) > 1 and not story.path[-2].hidden else "")
        ) <= set(MARK.findall(request.text))
        if made and not flat(request.messages).startswith(flat(without_tail(provider.requests[-2]))):
            assert Call.objects.latest("pk").trace.cause in set(Cause.values) - HARMLESS, doing
    check_tree(story.chat)


def do(story, entries, doing, number, text):
    def pick(things):
        things = list(things)
        return things[-1 - number % len(things)] if things else None

    everything = Message.objects.filter(chat=story.chat).exclude(speaker=Speaker.NUDGE).order_by("pk")
    shown = pick(everything.filter(on_path=True, deleted_at=None))
    match doing:
        case "say":
            story.say(text if number % 5 else "")
        case "swipe" if reply := pick(tree.path(story.chat).filter(speaker=Speaker.CHARACTER)):
            story.swipe(reply)
        case "continue" if story.last and story.last.speaker == Speaker.CHARACTER and not story.last.hidden:
            story.go_on_with_last()
        case "select" if message := pick(everything.filter(deleted_at=None)):
            actions.select(message)
        case "edit" if shown:
            actions.edit(shown, text)
        case "branch" if shown:
            story.branch(shown, text)
        case "cut" if shown:
            actions.branch_from(shown)
        case "delete" if shown:
            actions.delete(shown)
        case "undo" if message := pick(everything.exclude(deleted_at=None)):
            actions.undo_delete(message)
        case "hide" if shown:
            actions.set_hidden(shown, not shown.hidden)
        case "lore" if entry := pick(entries):
            entry.content = text
            entry.save()
        case "disable" if entry := pick(entries):
            entry.enabled = not entry.enabled
            entry.save()
        case "release" if entry := pick(entries):
            actions.release_entry(story.chat, entry.pk)


def check_tree(chat):
    """The path is exactly the chain of chosen messages from the root."""
    messages = {message.pk: message for message in Message.objects.filter(chat=chat)}
    chosen = [message.parent_id for message in messages.values() if message.chosen]
    assert len(chosen) == len(set(chosen))
    for message in messages.values():
        assert message.on_path == (message.chosen and (not message.parent_id or messages[message.parent_id].on_path))
