"""A whole chat through each provider's documented cache rules."""

import random
from dataclasses import dataclass
from itertools import pairwise

import pytest
from deepseek_recipe import ChatCompletionRequest, ConversionOptions, DeepseekV4Encoding, DeepseekV41Encoding

from chatapp.connections.models import Connection
from chatapp.usage.models import Call
from tests.support.provider_rules import HOUR, MINUTE, RULES, tokenize

TAIL = "Stay in the present tense, and never speak for Wren."
WORDS = "salt wind dune rope lantern well tent star ember road bread camel dusk stone river thorn".split()  # noqa: SIM905
PAUSE_BEFORE, PAUSE = 12, 40 * MINUTE
CASES = [
    ("deepseek", "deepseek-flash", "deepseek"),
    ("openai", "gpt-6-luna", "openai"),
    ("anthropic", "claude-sonnet-5-5", "anthropic"),
    ("gemini", "gemini-3.8-flash", "gemini"),
    ("openrouter", "@preset/storyteller", "openrouter"),
    ("kimi", "kimi-k2.6", "kimi"),
    ("minimax", "MiniMax-M3", "minimax"),
    *((name, "tale", name) for name in ("llamacpp", "ollama", "lmstudio", "koboldcpp", "vllm")),
]
# A provider's other ways of caching are tried in the hardest case alone.
OTHER_MODELS = [
    ("deepseek", "deepseek-v4-pro", "deepseek-blocks"),
    ("openai", "gpt-5.4", "openai"),
    ("anthropic", "claude-haiku-4-5", "anthropic"),
    ("openrouter", "deepseek/deepseek-v4-flash", "openrouter"),
]
RUNS = [(*case, tail, pause) for case in CASES for tail in (False, True) for pause in (0, PAUSE)]
RUNS += [(*case, True, PAUSE) for case in OTHER_MODELS]


def prose(seed, words):
    return " ".join(random.Random(seed).choices(WORDS, k=words)) + "."


@dataclass
class Turn:
    kind: str
    request: object
    reply: object


@pytest.fixture
def play(make_story, provider):
    def play(name, model, rules, *, tail, pause=0, **options):
        Connection.objects.update(provider=name, model=model, chosen_context=32768, **options)
        provider.rules = rules
        provider.answer = lambda request: prose(len(provider.requests), 90)
        # The card is above every provider's minimum, so that each has to cache from the start.
        story = make_story(description=prose("card", 4300), post_history_instructions=TAIL if tail else "")
        story.add_entry("bell", prose("bell", 40))
        turns = []

        def note(kind, reply):
            assert (reply.status, reply.error) == ("done", "")
            turns.append(Turn(kind, provider.requests[-1], reply))
            provider.advance(MINUTE)

        for number in range(1, 16):
            paused = pause and number == PAUSE_BEFORE
            provider.advance(pause if paused else 0)
            note("paused" if paused else "send", story.say(prose(-number, 30) + (" The bell?" if number == 4 else "")))
            if number == 6:
                note("swipe", story.swipe())
            if number == 9:
                note("edit", story.branch(story.path[-2], prose("edited", 30)))
        assert len(provider.requests) == len(turns) == 17
        return turns

    return play


def missed(turn):
    return turn.request.bill.prompt - turn.request.bill.cached


@pytest.mark.parametrize(("name", "model", "rules", "tail", "pause"), RUNS)
def test_a_turn_rereads_at_most_two_exchanges_and_the_tail(play, name, model, rules, tail, pause):
    turns = play(name, model, rules, tail=tail, pause=pause)
    documented = RULES[rules](model) if callable(RULES[rules]) else RULES[rules]

    assert not any(turn.request.thought and name != "gemini" for turn in turns)
    assert all((TAIL in turn.request.text) == tail for turn in turns)
    for turn in turns[2:]:
        if turn.kind == "paused" and documented.lifetime < pause:
            assert turn.request.bill.cached == 0
            continue
        # The last four messages hold the tail. Each has a token for its role, as the coming reply has.
        allowed = sum(len(tokenize(text)) + 1 for _, text in turn.request.messages[-4:]) + 1 + documented.block
        assert missed(turn) <= allowed, f"{turn.kind} {turns.index(turn)}"


@pytest.mark.parametrize(
    ("name", "model"), [("anthropic", "claude-sonnet-5-5"), ("openrouter", "@preset/storyteller"), ("kimi", "kimi-k3")]
)
def test_the_hours_cache_outlasts_a_pause(play, name, model):
    turns = play(name, model, name, tail=True, pause=HOUR - 5 * MINUTE, hour_cache=True)
    assert missed(next(turn for turn in turns if turn.kind == "paused")) < 400


@pytest.mark.parametrize(("name", "model"), [("anthropic", "claude-sonnet-5-5"), ("openai", "gpt-6-luna")])
def test_the_write_price_is_paid_once_for_each_token_and_never_for_the_tail(play, name, model):
    turns = play(
        name, model, name, tail=True, chosen_prices={"input": "4", "cached": "1", "written": "5", "output": "0"}
    )
    for turn in turns:
        bill = turn.request.bill
        assert missed(turn) - bill.written > len(tokenize(TAIL))
        cost = bill.cached + 5 * bill.written + 4 * (missed(turn) - bill.written)
        assert Call.objects.get(message=turn.reply).cost * 10**6 == cost
    # The edit writes its own exchange again.
    one_exchange = sum(len(tokenize(text)) + 1 for _, text in turns[-1].request.messages[-3:-1])
    assert sum(turn.request.bill.written for turn in turns) < turns[-1].request.bill.prompt + one_exchange


def test_on_anthropic_an_edit_of_the_last_message_rereads_that_message_alone(play):
    edit = next(turn for turn in play("anthropic", "claude-sonnet-5-5", "anthropic", tail=False) if turn.kind == "edit")
    # Its role and the coming reply's take a token each.
    assert missed(edit) == len(tokenize(edit.request.messages[-1][1])) + 2


def test_a_provider_that_caches_only_identical_requests_hits_on_the_swipe_alone(play):
    turns = play("custom", "tale", "identical", tail=False)
    assert [turn.kind for turn in turns if turn.request.bill.cached] == ["swipe"]


@pytest.mark.parametrize("tail", [False, True], ids=["plain", "tail"])
@pytest.mark.parametrize(
    ("model", "full_name", "encoding"),
    [
        ("deepseek-flash", "DeepSeek-V4.1-Flash", DeepseekV41Encoding),
        ("deepseek-v4-pro", "DeepSeek-V4-Pro", DeepseekV4Encoding),
    ],
)
def test_as_deepseek_renders_them_each_request_without_its_tail_begins_the_next(play, model, full_name, encoding, tail):
    def rendered(turn):
        request = ChatCompletionRequest(turn.request.body | {"model": full_name})
        return encoding().render_conversation(request.convert(ConversionOptions()).conversation).prompt

    for before, turn in pairwise(play("deepseek", model, "deepseek", tail=tail)):
        if turn.kind == "swipe":
            assert rendered(turn) == rendered(before)
        elif turn.kind == "send" and not tail:
            assert rendered(turn).startswith(rendered(before) + before.reply.text)
        elif turn.kind == "send":
            typed = before.reply.parent.text
            kept, _, dropped = rendered(before).rpartition(typed)
            assert TAIL in dropped
            assert rendered(turn).startswith(kept + typed)
