"""Each profile's requests, against the scripted provider's account of what that provider accepts."""

from dataclasses import replace

import pytest

from providers.bodies import build_body
from providers.profiles import HOSTED, LOCAL, profile_for
from providers.types import ChatRequest, Section, Thinking, Tool, ToolCall
from tests.providers.calls import HELLO, call, endpoint, text_of, thinking_of
from tests.support.provider_rules import markers_of

CAN_STOP_THINKING = {
    "deepseek": ["deepseek-flash", "deepseek-v4-pro"],
    "openai": ["gpt-6-luna", "gpt-6-sol", "gpt-5.6-terra", "gpt-5.5", "gpt-5.1", "gpt-4.1-mini"],
    "anthropic": [
        *("claude-haiku-5-5", "claude-sonnet-5", "claude-sonnet-5-5", "claude-haiku-4-5-20251001"),
        *("claude-sonnet-4-6", "claude-opus-4-5", "claude-opus-4-7", "claude-opus-4-8"),
    ],
    "gemini": ["gemini-2.5-flash"],
    "openrouter": ["deepseek/deepseek-v4-flash", "anthropic/claude-haiku-4.5"],
    "kimi": ["kimi-k2.6"],
    "minimax": ["MiniMax-M3"],
    **{profile.name: ["a-local-model"] for profile in LOCAL},
}
ALWAYS_THINK = {
    "openai": ["gpt-6-astra", "gpt-6.2-sol"],
    "anthropic": ["claude-opus-5-5", "claude-fable-5-1"],
    "gemini": ["gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-4-neon"],
    "kimi": ["kimi-k3", "kimi-k2.7-code"],
    "minimax": ["MiniMax-M2.7"],
}
EVERY_SAMPLER = {"temperature": 2.5, "top_p": 0, "top_k": 40, "top_a": 0.1, "min_p": 0.05, "seed": 7, "max_tokens": 300}
EVERY_SAMPLER |= {"frequency_penalty": 0.1, "presence_penalty": 0.1, "repetition_penalty": 1.1}
SEARCH = Tool("search", "Looks something up.", {"type": "object", "properties": {"query": {"type": "string"}}})
WITH_TAIL = ChatRequest(
    (
        Section("system", "Head."),
        Section("system", "Card."),
        Section("user", "Begin."),
        Section("assistant", "Well met.", thinking=Thinking("An old thought.")),
        Section("user", "A note."),
        Section("user", "Hello."),
        Section("user", "The tail.", stable=False),
    ),
    session="chat-name",
)


def pairs(*tables):
    return [(name, model) for table in tables for name, models in table.items() for model in models]


def test_every_profile_is_tried_here():
    assert CAN_STOP_THINKING.keys() == {profile.name for profile in (*HOSTED, *LOCAL)}


@pytest.mark.parametrize(("name", "model"), pairs(CAN_STOP_THINKING, ALWAYS_THINK))
async def test_thinking_is_off_or_least_and_no_setting_gets_a_request_refused(provider, name, model):
    provider.rules = name
    plain = replace(WITH_TAIL, sampling=EVERY_SAMPLER, stop=tuple(f"stop {number}" for number in range(20)))
    await call(provider, name, model, plain)
    await call(provider, name, model, replace(plain, thinking=True), hour_cache=True)

    off, on = provider.requests
    must_think = model in ALWAYS_THINK.get(name, ())
    assert off.thought == profile_for(name, model).always_thinks == must_think
    assert on.thought or name == "koboldcpp" or "gpt-4" in model
    if must_think and "M2" not in model and "k2.7" not in model:
        assert off.body.get("reasoning_effort", off.body.get("output_config", {}).get("effort")) == "low"


@pytest.mark.parametrize(("name", "model"), pairs(CAN_STOP_THINKING, ALWAYS_THINK))
async def test_a_tool_round_goes_back_as_the_provider_requires(provider, name, model):
    provider.rules = name
    request = replace(WITH_TAIL, sections=WITH_TAIL.sections[:-1], tools=(SEARCH,), thinking=True)
    calls = (ToolCall("one", "search", '{"query": "bell"}'), ToolCall("two", "search", '{"query": "钟"}'))
    provider.answer = lambda request: calls if len(provider.requests) == 1 else "Found it."
    events = await call(provider, name, model, request)
    assert (events[-1].reason, events[-1].tool_calls) == ("tool_calls", calls)

    asked = Section(
        "assistant", "", tool_calls=calls, thinking=Thinking(thinking_of(events), events[-1].opaque_thinking)
    )
    results = [Section("tool", "A bell.", tool_call_id=one.id) for one in calls]
    request = replace(request, sections=(*request.sections, asked, *results))
    assert text_of(await call(provider, name, model, request)) == "Found it."
    later = (Section("assistant", "Found it."), Section("user", "Thanks."))
    await call(provider, name, model, replace(request, sections=request.sections + later))

    _, within, after = provider.requests
    assert (b"Let me see." in within.raw) == (name in ("deepseek", "anthropic", "kimi", "minimax"))
    assert (b"Let me see." in after.raw) == (name in ("deepseek", "kimi", "minimax"))


@pytest.mark.parametrize(("name", "model"), pairs(CAN_STOP_THINKING, ALWAYS_THINK))
def test_old_thinking_stays_out_of_a_prompt_unless_it_is_required(name, model):
    body = build_body(endpoint(name, model), replace(WITH_TAIL, thinking=True))
    assert ("An old thought." in str(body)) == (name == "minimax" or model == "kimi-k3")


@pytest.mark.parametrize("name", CAN_STOP_THINKING)
def test_no_sampler_is_sent_unasked(name):
    sent = build_body(endpoint(name), HELLO).keys() & {*EVERY_SAMPLER, "max_completion_tokens", "stop"}
    assert sent == ({"max_tokens"} if name == "anthropic" else set())


def test_a_local_server_gets_its_own_names_and_the_extra_fields():
    extra = {"dry_multiplier": 0.8, "stream_options": None}
    request = replace(HELLO, sampling={"repetition_penalty": 1.1, "min_p": 0.05}, stop=("Wren:", ""))
    body = build_body(endpoint("llamacpp", extra_body=extra), request)
    assert body.items() >= {"repeat_penalty": 1.1, "min_p": 0.05, "dry_multiplier": 0.8, "stop": ("Wren:",)}.items()
    assert "stream_options" not in body


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("anthropic", "claude-sonnet-5-5"),
        ("openai", "gpt-6-luna"),
        ("openrouter", "anthropic/claude-sonnet-5.5:beta"),
        ("openrouter", "~anthropic/claude-sonnet-latest"),
        ("openrouter", "@preset/my-storyteller"),
        ("openrouter", "openrouter/auto"),
    ],
)
def test_the_last_marker_is_right_in_front_of_the_tail(name, model):
    body = build_body(endpoint(name, model), WITH_TAIL)
    stable, tail = body["messages"][-1]["content"]
    assert tail == {"type": "text", "text": "The tail."}
    assert stable["text"] == "A note.\n\nHello."
    assert markers_of(body)[-1] in stable.values()


def test_gemini_through_openrouter_gets_a_session_but_no_paid_marker():
    body = build_body(endpoint("openrouter", "google/gemini-3.8-flash"), WITH_TAIL)
    assert (markers_of(body), body["session_id"]) == ([], "chat-name")


def test_openai_gets_a_cache_key_only_where_it_steers_routing():
    assert build_body(endpoint("openai", "gpt-5.4"), WITH_TAIL)["prompt_cache_key"] == "chat-name"
    assert "prompt_cache_key" not in build_body(endpoint("openai", "gpt-6-luna"), WITH_TAIL)


@pytest.mark.parametrize(
    ("model", "minimum"),
    [
        ("haiku-5-5", 512),
        ("opus-5", 512),
        ("sonnet-5", 1024),
        ("opus-4-8", 1024),
        ("opus-4-7", 2048),
        ("opus-4-6", 4096),
    ],
)
def test_claudes_minimum_is_the_same_through_openrouter(model, minimum):
    family, _, version = model.partition("-")
    alias = f"anthropic/claude-{family}-{version.replace('-', '.')}"
    assert profile_for("anthropic", f"claude-{model}").cache.minimum == minimum
    assert profile_for("openrouter", alias).cache.minimum == minimum


def test_a_known_providers_address_gets_its_rules():
    assert profile_for("custom", "deepseek-flash", "https://api.deepseek.com/v1").name == "deepseek"
    assert profile_for("custom", "deepseek-flash", "https://api.deepseek.com.example/v1").name == "custom"


def searching(*ids, thinking=None):
    calls = tuple(ToolCall(id, "search", "{}") for id in ids)
    results = (Section("tool", "A bell.", tool_call_id=id) for id in ids)
    return (Section("assistant", "", tool_calls=calls, thinking=thinking), *results)


@pytest.mark.parametrize(
    ("name", "model"), [("anthropic", "claude-sonnet-5-5"), ("openrouter", "anthropic/claude-sonnet-5.5")]
)
def test_claude_does_not_get_back_the_thinking_of_a_round_that_was_stopped(name, model):
    old, new = (Thinking("Hm.", ({"type": "thinking", "signature": signature},)) for signature in ("stale", "fresh"))
    sections = (
        *(Section("user", "What rings?"), *searching("a", thinking=old)),
        *(Section("user", "Never mind."), *searching("b", thinking=new)),
    )
    body = str(build_body(endpoint(name, model), ChatRequest(sections, thinking=True)))
    assert ("stale" in body, "fresh" in body) == (False, True)


def test_another_providers_call_ids_are_made_fit_for_anthropic():
    sections = (Section("user", "What rings?"), *searching("call_0", "functions.search:1"), *searching("call_0"))
    body = build_body(endpoint("anthropic", "claude-haiku-5-5"), ChatRequest(sections))
    blocks = [block for message in body["messages"] for block in message["content"]]
    ids = ["call_0", "renamed_1", "renamed_2"]
    assert [block["id"] for block in blocks if block["type"] == "tool_use"] == ids
    assert [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] == ids
