"""A provider that tests own: real HTTP on loopback, in a thread, speaking both wire formats.

    provider.script("Hello.")                          # the next call's answer; each script() queues one call
    provider.script(Think("Hm."), ToolCall(...))
    provider.script("The door ", hold := Hold(), "opens.")   # then hold.wait(), and hold.release()
    provider.script("The door ", Drop())               # or Raw(b"garbage"), or End("length")
    provider.script(Fail(402, "Insufficient Balance"))
    provider.answer = lambda request: "..."            # for calls without a script; it may give a list of steps

The product tries a busy status, or a drop before any text, four times in all: use `times=4` to see it fail.
"""

import asyncio
import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from providers.types import ToolCall
from tests.support.provider_cache import Bill, Cache, render
from tests.support.provider_rules import RULES, messages_of, text_of, tokenize
from tests.support.provider_wire import AnthropicWire, OpenAIWire

PATIENCE = 60


@dataclass
class Think:
    text: str


@dataclass
class End:
    reason: str


@dataclass
class Raw:
    data: bytes


@dataclass
class Pause:
    seconds: float


class Drop:
    """Reset the connection."""


@dataclass
class Fail:
    status: int
    body: str | dict | list | bytes = "Something went wrong"  # An error's message, or the whole body.
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


class Hold:
    """Keep the stream open at this point until it is released."""

    def __init__(self):
        self.reached, self.released, self.abandoned = threading.Event(), threading.Event(), threading.Event()

    def wait(self):
        assert self.reached.wait(PATIENCE), "the stream never came to its hold"

    def release(self):
        self.released.set()


@dataclass
class Request:
    path: str
    headers: dict
    body: dict | None
    raw: bytes = b""
    port: int = 0  # The caller's.
    arrived: float = field(default_factory=time.time)
    reply: str = ""
    thought: bool = False  # Whether, by the rules, the model would have thought.
    refusal: str | None = None
    bill: Bill | None = None

    @property
    def messages(self):
        """(role, text) pairs, whatever the wire format."""
        return [(message["role"], text_of(message)) for message in messages_of(self.body)]

    @property
    def text(self):
        return "\n\n".join(text for _, text in self.messages)


class ScriptedProvider:
    def __init__(self, rules="blocks", *, key=None, context=None):
        self.rules = rules  # A name in RULES.
        self.key = key  # If set, any other is refused.
        self.context = context  # If set, a longer prompt is refused.
        self.models = [{"id": "scripted"}]
        self.pages = {}  # Other paths: the JSON to answer with, a Fail, or a function that gives one.
        self.answer = lambda request: f"Reply number {len(self.requests)}."
        self.requests = []  # Calls to the model.
        self.lookups = []  # All others.
        self.now = 0.0
        self._cache = Cache()
        self._scripts = deque()
        self._arrival = threading.Condition()

    def script(self, *steps, times=1):
        self._scripts.extend([steps] * times)

    def advance(self, seconds):
        """Move the cache's clock, which otherwise stands still."""
        self.now += seconds

    def wait_for_requests(self, count):
        with self._arrival:
            assert self._arrival.wait_for(lambda: len(self.requests) >= count, PATIENCE), f"{len(self.requests)} calls"
        return self.requests[count - 1]

    def __enter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._runner.setup())
        self._run(web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start())
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE)

    async def _handle(self, http):
        raw = await http.read()
        port = http.transport.get_extra_info("peername")[1]
        request = Request(http.path, dict(http.headers), json.loads(raw) if raw else None, raw, port)
        key = http.headers.get("x-api-key") or http.headers.get("Authorization", "").removeprefix("Bearer ")
        bad_key = Fail(401, f"Incorrect API key provided: {key}") if self.key not in (None, key) else None
        if not http.path.endswith(("/chat/completions", "/messages")):
            self.lookups.append(request)
            page = bad_key or ({"/v1/models": {"data": self.models}} | self.pages).get(http.path, Fail(404))
            page = page() if callable(page) else page
            return _failure(page) if isinstance(page, Fail) else web.json_response(page)

        rules = RULES[self.rules]
        rules = rules(request.body["model"]) if callable(rules) else rules
        with self._arrival:
            self.requests.append(request)
            steps = [bad_key] if bad_key else self._steps(request, rules)
            request.reply = "".join(step for step in steps if isinstance(step, str))
            failure = next((step for step in steps if isinstance(step, Fail)), None)
            if not failure:
                request.bill = self._cache.bill(request.body, request.reply, rules, self.now, key)
            self._arrival.notify_all()
        if failure:
            return _failure(failure)
        wire = AnthropicWire if http.path.endswith("/messages") else OpenAIWire
        return await _play(http, steps, wire(rules, request.body, request.bill, len(tokenize(request.reply))))

    def _steps(self, request, rules):
        request.refusal, request.thought = rules.refusal(request.body), rules.thinks(request.body)
        if request.refusal:
            return [Fail(400, request.refusal)]
        if self.context and (size := len(render(request.body, rules).tokens)) > self.context:
            error = {"type": "exceed_context_size_error", "n_prompt_tokens": size, "n_ctx": self.context}
            return [Fail(400, {"error": error})]
        if self._scripts:
            return self._scripts.popleft()
        answer = self.answer(request)
        steps = answer if isinstance(answer, list | tuple) else [answer]
        return [Think("Let me see."), *steps] if request.thought else steps


def _failure(fail):
    body = {"error": {"message": fail.body}} if isinstance(fail.body, str) else fail.body
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return web.Response(status=fail.status, body=content, headers=fail.headers, content_type="application/json")


async def _play(http, steps, wire):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(http)

    async def send(payloads):
        for payload in payloads:
            name = f"event: {payload['type']}\n" if "type" in payload else ""
            data = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
            await response.write(f"{name}data: {data}\n\n".encode())

    await send(wire.start())
    reason = "stop"
    for step in steps:
        match step:
            case str():
                await send(wire.text(step))
            case Think(text):
                await send(wire.thinking(text))
            case ToolCall():
                reason = "tool_calls"
                await send(wire.tool_call(step))
            case End():
                reason = step.reason
            case Raw(data):
                await response.write(data)
            case Pause(seconds):
                await asyncio.sleep(seconds)
            case Drop():
                http.transport.close()
                return response
            case Hold():
                await _hold(step)
    await send(wire.end(reason))
    return response


async def _hold(hold):
    hold.reached.set()
    try:
        while not hold.released.is_set():  # noqa: ASYNC110  It is released from another thread.
            await asyncio.sleep(0.005)
    except asyncio.CancelledError:
        hold.abandoned.set()
        raise
