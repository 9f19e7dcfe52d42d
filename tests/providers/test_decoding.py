import json
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.decoding import Decoder
from providers.sse import LONGEST_EVENT, EventParser
from providers.types import Finished, ProviderError, ToolCall, Usage, UsageReport
from tests.providers.calls import endpoint, text_of, thinking_of, usage_of

STOP = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
CUTS = st.lists(st.integers(0, 400), max_size=12)


def cut(whole, places):
    places = sorted({place for place in places if 0 < place < len(whole)})
    return [whole[start:end] for start, end in zip([0, *places], [*places, None], strict=True)]


def decode(payloads, name="custom", stops=()):
    decoder = Decoder(endpoint(name), stops)
    data = "".join(f"data: {json.dumps(payload)}\n\n" for payload in payloads).encode()
    return [*decoder.feed(data), *decoder.close()]


def delta(**fields):
    return {"choices": [{"delta": fields}]}


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), max_size=6),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    CUTS,
)
def test_events_survive_any_line_ending_and_any_cuts(events, newline, mark, places):
    lines = [line for data in events for line in (*(f"data: {part}" for part in data.split("\n")), "id: 1", "", ": hi")]
    parser = EventParser()
    pieces = cut((mark + newline.join(lines)).encode(), places)
    assert [event for piece in pieces for event in parser.feed(piece)] + parser.close() == events


@given(st.lists(st.binary() | st.sampled_from([b"data:", b"\n", b"\r", b"\n\n", b"[DONE]", b"{}", b"[]", b"null"])))
def test_any_bytes_end_in_a_provider_error(chunks):
    decoder = Decoder(endpoint())
    with pytest.raises(ProviderError):
        for chunk in chunks:
            list(decoder.feed(chunk))
        list(decoder.close())


WORDS = """choices delta message content reasoning_content reasoning_details tool_calls function id name arguments index
finish_reason usage prompt_tokens completion_tokens total_tokens cost error code base_resp status_code type text
thinking content_block input_tokens stop_reason message_start message_delta content_block_start content_block_delta
tool_use"""
NAMES = st.sampled_from(WORDS.split())
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=8,
)
FIELDS = st.dictionaries(NAMES, ANYTHING, max_size=4)
NEARLY_RIGHT = (
    FIELDS
    | FIELDS.map(lambda fields: delta(**fields))
    | FIELDS.map(lambda fields: {"usage": fields, "type": "message_delta"})
    | FIELDS.map(lambda fields: {"type": "content_block_delta", "index": 0, "delta": fields})
)


@given(st.lists(NEARLY_RIGHT, max_size=4), st.sampled_from(["custom", "anthropic"]))
def test_any_json_gives_events_that_can_be_stored_or_a_provider_error(payloads, name):
    ending = STOP | {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
    with suppress(ProviderError):
        events = decode([*payloads, ending], name)
        assert isinstance(events[-1], Finished)
        assert "\0" not in text_of(events) + thinking_of(events)
        for usage in (event.usage for event in events if isinstance(event, UsageReport)):
            assert all(count is None or 0 <= count < 2**31 for count in (usage.prompt, usage.cached, usage.output))


def test_an_endless_line_is_refused():
    with pytest.raises(ProviderError):
        list(Decoder(endpoint()).feed(b"data: " + b"x" * LONGEST_EVENT))


@pytest.mark.parametrize(
    ("name", "written", "text", "thinking"),
    [
        ("custom", "<think>Hm.</think>\n\nYes.", "Yes.", "Hm."),
        ("custom", "<THINK>a < b</Think>Yes.", "Yes.", "a < b"),
        ("custom", "One <thinking>Hm.</thinking> two", "One  two", "Hm."),
        ("custom", "<think>Never closed </thi", "", "Never closed </thi"),
        ("custom", "I <3 <thought>you</thought> <thin", "I <3 <thought>you</thought> <thin", ""),
        ("gemini", "<thought>Hm.</thought>Yes.", "Yes.", "Hm."),
        ("custom", "<think>END?</think>Not the EN, but the END of it", "Not the EN, but the ", "END?"),
    ],
)
@given(places=st.lists(st.integers(0, 50), max_size=30))
def test_inline_thinking_is_set_apart_wherever_the_chunks_break(name, written, text, thinking, places):
    events = decode([*(delta(content=piece) for piece in cut(written, places)), STOP], name, stops=["END"])
    assert (text_of(events), thinking_of(events)) == (text, thinking)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_thinking_is_read_from_either_field(field):
    assert thinking_of(decode([delta(content=None, **{field: "Hm."}), STOP])) == "Hm."


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, Usage(100, None, None, 10)),
        ({"prompt_tokens_details": None}, Usage(100, None, None, 10)),
        ({"prompt_tokens_details": {"cached_tokens": 0}}, Usage(100, 0, None, 10)),
        ({"prompt_cache_hit_tokens": 64}, Usage(100, 64, None, 10)),
        ({"prompt_tokens_details": {"cached_tokens": "60", "cache_write_tokens": 30}}, Usage(100, 60, 30, 10)),
        ({"completion_tokens_details": {"reasoning_tokens": 4}}, Usage(100, None, None, 10, 4)),
        ({"total_tokens": 150}, Usage(100, None, None, 50)),
        ({"cost": 0.00012}, Usage(100, None, None, 10, cost=Decimal("0.00012"))),
    ],
)
def test_usage_has_one_shape_in_which_a_missing_count_is_unknown(more, expected):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, **more}
    assert usage_of(decode([STOP, {"choices": [], "usage": usage}])) == expected


def test_anthropics_running_totals_overwrite_and_its_input_leaves_out_the_cache():
    first = {"input_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 15, "output_tokens": 1}
    last = {"input_tokens": None, "output_tokens": 9, "output_tokens_details": {"thinking_tokens": 4}}
    payloads = [
        {"type": "message_start", "message": {"usage": first}},
        {"type": "something_new"},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": last},
    ]
    events = decode(payloads, "anthropic")
    assert (usage_of(events), events[-1]) == (Usage(100, 80, 15, 9, 4), Finished("length"))


def test_pieces_of_reasoning_details_are_joined_for_the_way_back():
    piece = {"type": "reasoning.text", "index": 0}
    finished = decode(
        [
            delta(reasoning_details=[piece | {"text": "Let me "}]),
            delta(reasoning_details=[piece | {"text": "see."}]),
            delta(reasoning_details=[piece | {"signature": "signed"}]),
            delta(tool_calls=[{"id": "a", "function": {"name": "search"}}, {"id": "b", "function": {"name": "look"}}]),
            STOP,
        ]
    )[-1]
    assert finished.tool_calls == (ToolCall("a", "search", "{}"), ToolCall("b", "look", "{}"))
    assert finished.opaque_thinking == (piece | {"text": "Let me see.", "signature": "signed"},)
