"""One call to a model, from the request to its last event, with the retries that are safe."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from providers import anthropic, errors, http, openai
from providers.bodies import build_body, thinking_fields
from providers.decoding import Decoder
from providers.endpoint import Endpoint
from providers.profile import Json
from providers.types import ChatRequest, ProviderError, StreamEvent, UsageReport

RETRIES = 3
FIRST_WAIT = 0.5
LONGEST_WAIT = 60
# DeepSeek keeps a queued request alive with comments for up to ten minutes.
LONGEST_QUEUE = 11 * 60

# Which of its ways of saying whether to think a model has accepted, where that was not the first.
_accepted_way: dict[tuple[str, str, str, bool], int] = {}


def auth_headers(endpoint: Endpoint) -> dict[str, str]:
    return anthropic.headers(endpoint) if endpoint.profile.wire == "anthropic" else openai.headers(endpoint)


async def stream(endpoint: Endpoint, request: ChatRequest) -> AsyncGenerator[StreamEvent, None]:
    """Ends with Finished or raises ProviderError. Nothing is tried again once the model has begun to write."""
    ways = thinking_fields(endpoint.profile, thinking=request.thinking)
    model = (endpoint.profile.name, endpoint.base_url, endpoint.model, request.thinking)
    way, retries, begun = min(_accepted_way.get(model, 0), len(ways) - 1), 0, False
    while True:
        try:
            async with aclosing(_attempt(endpoint, request, build_body(endpoint, request, ways[way]))) as events:
                async for event in events:
                    if not begun and not isinstance(event, UsageReport):
                        begun = True
                        if way:
                            _accepted_way[model] = way
                    yield event
            return
        except errors.ThinkingFieldRefusedError:
            way += 1
            if begun or way == len(ways):
                raise
        except errors.TemporaryError as error:
            wait = FIRST_WAIT * 2**retries * random.uniform(0.75, 1) if error.wait is None else error.wait
            if begun or retries == RETRIES or wait > LONGEST_WAIT:
                raise
            if retries or not isinstance(error, errors.DisconnectedError):
                await asyncio.sleep(wait)
            retries += 1


async def _attempt(endpoint: Endpoint, request: ChatRequest, body: Json) -> AsyncGenerator[StreamEvent, None]:
    url = endpoint.url(anthropic.PATH if endpoint.profile.wire == "anthropic" else openai.PATH)
    # Past a stop string that the provider does not know of, the rest is read and dropped, to get its usage.
    decoder = Decoder(endpoint, request.stop)
    try:
        async with http.open_response(endpoint, url, auth_headers(endpoint), body) as response:
            last_event = time.monotonic()
            async for chunk in response.content.iter_any():
                for event in decoder.feed(chunk):
                    last_event = time.monotonic()
                    yield event
                if decoder.done:
                    await http.let_end(response)
                    break
                if time.monotonic() - last_event > LONGEST_QUEUE:
                    raise errors.silent(endpoint)
    except ProviderError:
        for event in decoder.held_back():
            yield event
        raise
    for event in decoder.close():
        yield event
