import asyncio
import socket
import traceback
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from providers import streaming
from providers.types import Finished, Problem, Section, TextDelta
from tests.providers.calls import HELLO, KEY, call, endpoint, failure, text_of, usage_of
from tests.support.provider import Drop, End, Fail, Hold, Raw

WIRES = ["custom", "anthropic"]


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, noted instead of taken."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr(streaming, "asyncio", SimpleNamespace(sleep=note))
    return noted


def error(**fields):
    return {"error": fields}


@pytest.mark.parametrize(
    ("status", "body", "problem"),
    [
        (401, "Unauthorized", Problem.BAD_KEY),
        (400, [error(code=400, message="API key not valid. Please pass a valid API key.")], Problem.BAD_KEY),
        (402, "Insufficient Balance", Problem.NO_MONEY),
        (429, error(code="insufficient_quota", message="You exceeded your current quota"), Problem.NO_MONEY),
        (429, error(code="credit_balance_exhausted"), Problem.NO_MONEY),
        (400, error(type="invalid_request_error", message="Your credit balance is too low"), Problem.NO_MONEY),
        (429, [error(status="RESOURCE_EXHAUSTED", message="Your prepayment credits are depleted")], Problem.NO_MONEY),
        (429, error(type="exceeded_current_quota_error"), Problem.NO_MONEY),
        (200, {"base_resp": {"status_code": 1008, "status_msg": "余额不足"}}, Problem.NO_MONEY),
        (400, error(type="content_filter", message="High risk"), Problem.FILTERED),
        (403, error(code=403, message="This model requires moderation. Your input was flagged"), Problem.FILTERED),
        (400, "Unknown field", Problem.REFUSED),
        (422, {"detail": [{"msg": "Unknown role"}]}, Problem.REFUSED),
        (404, {"error": "model not found"}, Problem.REFUSED),
        (200, b"<html>Sign in to this network</html>", Problem.CUT_OFF),
    ],
)
async def test_an_error_that_will_not_pass_is_named_and_not_retried(provider, status, body, problem):
    provider.script(Fail(status, body))
    assert (await failure(provider))[0].problem == problem
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    "steps",
    [
        [Fail(429, error(type="rate_limit_reached_error"))],
        [Fail(503)],
        [Fail(529, error(type="overloaded_error"))],
        [Fail(504, b"<html>Gateway time-out</html>")],
        [Fail(200, {"base_resp": {"status_code": 1002}})],
        [Raw(b'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n')],
        [Drop()],
    ],
)
async def test_passing_trouble_before_the_first_token_is_retried(provider, waits, steps):
    provider.script(*steps, times=3)
    provider.script("At last.")
    assert text_of(await call(provider)) == "At last."
    assert len({request.raw for request in provider.requests}) == 1


async def test_retries_back_off_and_then_give_up(provider, waits):
    provider.script(Fail(503, headers={}), times=9)
    assert (await failure(provider))[0].problem == Problem.BUSY
    assert len(provider.requests) == 4
    assert 0 < waits[0] < waits[1] < waits[2]


async def test_the_providers_own_wait_is_kept(provider, waits):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True)
    provider.script(Fail(429, headers={"Retry-After": "7"}))
    provider.script(Fail(429, [error(details=[{"retryDelay": "37s"}])], headers={}))
    provider.script(Fail(429, headers={"Retry-After": date}))
    await call(provider)
    assert waits[:2] == [7, 37]
    assert 10 < waits[2] <= 50


async def test_a_429_without_a_wait_is_anthropics_spending_cap(provider):
    provider.script(Fail(429, error(type="rate_limit_error"), headers={}))
    assert (await failure(provider, "anthropic"))[0].problem == Problem.NO_MONEY


async def test_a_very_long_wait_is_left_to_the_person(provider, waits):
    provider.script(Fail(429, headers={"Retry-After": "3600"}))
    assert (await failure(provider))[0].problem == Problem.BUSY
    assert waits == []


@pytest.mark.parametrize("name", WIRES)
@pytest.mark.parametrize(
    ("step", "problem"),
    [
        (Drop(), Problem.CUT_OFF),
        (Raw(b"data: {garbage\n\n"), Problem.CUT_OFF),
        (Raw(b'data: {"error": {"code": 502, "message": "Upstream died"}}\n\n'), Problem.BUSY),
        (End("insufficient_system_resource"), Problem.CUT_OFF),
        (End("content_filter"), Problem.FILTERED),
        (End("refusal"), Problem.FILTERED),
    ],
)
async def test_trouble_after_the_first_token_keeps_the_text_and_is_not_retried(provider, name, step, problem):
    provider.script("The door <", step)
    found, text = await failure(provider, name)
    assert (found.problem, text, len(provider.requests)) == (problem, "The door <", 1)


@pytest.mark.parametrize(
    ("body", "context", "prompt"),
    [
        (error(type="exceed_context_size_error", n_prompt_tokens=9000, n_ctx=8192), 8192, 9000),
        ("This model's maximum context length is 4096 tokens. However, your messages resulted in 5000.", 4096, 5000),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200000, 210000),
        ("The input token count (1200) exceeds the maximum number of tokens allowed (1000).", 1000, 1200),
        (error(code="context_length_exceeded"), None, None),
    ],
)
async def test_an_overlong_prompt_comes_back_with_the_sizes(provider, body, context, prompt):
    provider.script(Fail(400, body))
    found, _ = await failure(provider)
    assert (found.problem, found.context, found.prompt_tokens) == (Problem.TOO_LONG, context, prompt)


async def test_silence_ends_a_call_without_a_second_one(provider):
    provider.script(Hold())
    found, _ = await failure(provider, silence=0.2)
    provider.wait_for_requests(1)
    assert (found.problem, len(provider.requests)) == (Problem.CUT_OFF, 1)
    assert "silent" in str(found)


async def test_a_server_that_is_not_running_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        found, _ = await failure(SimpleNamespace(url=f"http://{address}/v1"))
    assert found.problem == Problem.UNREACHABLE
    assert address in str(found)


@pytest.mark.parametrize("name", WIRES)
@pytest.mark.parametrize("status", [200, 400, 401, 402])
@pytest.mark.parametrize("echo", [KEY, f"{KEY[:8]}***{KEY[-4:]}", f"****{KEY[-4:]}"])
async def test_no_part_of_the_key_is_in_an_error(provider, name, status, echo):
    provider.script(Fail(status, f"Bad header “Bearer {echo}”, sorry"))
    found, _ = await failure(provider, name)
    shown = "".join(traceback.format_exception(found)) + repr(endpoint(name))
    assert KEY[:8] not in shown
    assert KEY[-4:] not in shown


async def test_a_redirect_is_reported_and_not_followed(provider):
    provider.script(Fail(307, headers={"Location": f"{provider.url}/elsewhere"}))
    found, _ = await failure(provider)
    assert "/elsewhere" in str(found)
    assert provider.lookups == []


async def test_a_server_that_cannot_stream_is_read_too(provider):
    whole = {"choices": [{"message": {"content": "All at once."}, "finish_reason": "length"}]}
    provider.script(Fail(200, whole))
    assert await call(provider) == [TextDelta("All at once."), Finished("length")]


@pytest.mark.parametrize("name", WIRES)
async def test_calls_share_one_connection(provider, name):
    await call(provider, name)
    await call(provider, name)
    assert provider.requests[0].port == provider.requests[1].port


async def test_leaving_a_stream_hangs_up_on_the_provider(provider):
    provider.script("The door ", hold := Hold())
    async with aclosing(streaming.stream(endpoint(url=provider.url), HELLO)) as events:
        await anext(events)
        await asyncio.to_thread(hold.wait)
    assert await asyncio.to_thread(hold.abandoned.wait, 60)


async def test_two_hundred_streams_are_open_at_once_and_stay_apart(provider):
    hold = Hold()
    provider.answer = lambda request: ["For ", hold, request.text]
    requests = [replace(HELLO, sections=(Section("user", str(number)),)) for number in range(200)]
    calls = asyncio.gather(*(call(provider, request=request) for request in requests))
    await asyncio.to_thread(provider.wait_for_requests, 200)
    hold.release()
    assert [text_of(events) for events in await calls] == [f"For {number}" for number in range(200)]


async def test_a_service_that_objects_to_a_thinking_field_is_told_another_way_from_then_on(provider):
    provider.answer = lambda request: Fail(422, "Extra field: thinking") if "thinking" in request.body else "Yes."
    for _ in range(2):
        assert text_of(await call(provider, model="a-strict-service")) == "Yes."
    assert len(provider.requests) == 3
    assert provider.requests[-1].body["reasoning_effort"] == "none"


async def test_a_stop_string_that_the_provider_refuses_is_applied_here(provider):
    provider.rules = "openai"
    provider.script("Go on.\nWr", "en: I will.")
    events = await call(provider, "openai", request=replace(HELLO, stop=("\nWren:",)))
    assert (text_of(events), events[-1]) == ("Go on.", Finished("stop"))
    assert usage_of(events).output
