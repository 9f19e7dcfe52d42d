"""The bytes of one response, turned into events. No network in here."""

from collections.abc import Iterator, Sequence

import orjson

from providers import anthropic, errors, openai
from providers.endpoint import Endpoint
from providers.sse import EventParser
from providers.text import TextSplitter
from providers.types import Finished, Problem, ProviderError, StreamEvent, TextDelta

# Far above any model's output limit, even at one token to an event.
LONGEST_RESPONSE = 64 << 20

_LENGTH = {"length", "max_tokens", "model_context_window_exceeded"}
_FILTERED = {"content_filter", "refusal", "safety", "prohibited_content", "recitation"}
_BROKEN_OFF = {"", "error", "aborted", "abort", "insufficient_system_resource"}


class Decoder:
    def __init__(self, endpoint: Endpoint, stops: Sequence[str] = ()) -> None:
        self._endpoint = endpoint
        self._parser = EventParser()
        self._reader = anthropic.Reader() if endpoint.profile.wire == "anthropic" else openai.Reader()
        self._splitter = TextSplitter(endpoint.profile.thinking_tags, [stop for stop in stops if stop])
        self._size = 0
        self.done = False

    def feed(self, chunk: bytes) -> Iterator[StreamEvent]:
        self._size += len(chunk)
        try:
            if self._size > LONGEST_RESPONSE:
                raise ValueError("the response is too long")
            for data in self._parser.feed(chunk):
                yield from self._read(data)
        except (ValueError, TypeError, LookupError, AttributeError):
            raise errors.unreadable(self._endpoint) from None

    def close(self) -> Iterator[StreamEvent]:
        try:
            for data in self._parser.close():
                yield from self._read(data)
        except (ValueError, TypeError, LookupError, AttributeError):
            pass  # The stream broke off inside an event, which the missing finish reason shows.
        if self._parser.stray.strip() and not self._reader.reason:
            yield from self.feed(b"data:" + self._parser.stray + b"\n\n")
        yield from self._splitter.close()
        yield self._finish()

    def held_back(self) -> Iterator[StreamEvent]:
        """The text that was waiting to turn out a tag or a stop string, for a stream that has failed."""
        yield from self._splitter.close()

    def _read(self, data: str) -> Iterator[StreamEvent]:
        if data.strip() in ("", "[DONE]"):
            self.done = self.done or bool(data.strip())
            return
        payload = orjson.loads(data)
        if isinstance(payload, list):
            payload = payload[0]
        if errors.holds_error(payload):
            raise errors.from_payload(self._endpoint, payload)
        self.done = self.done or payload.get("type") == "message_stop"
        for event in self._reader.read(payload):
            if isinstance(event, TextDelta):
                yield from self._splitter.feed(event.text)
            else:
                yield event

    def _finish(self) -> Finished:
        reason = self._reader.reason.lower().partition(":")[0]
        if self._splitter.stopped:
            return Finished("stop")
        if reason in _FILTERED:
            raise ProviderError(Problem.FILTERED, errors.explain(self._endpoint, Problem.FILTERED))
        if reason in _BROKEN_OFF:
            raise errors.TemporaryError(Problem.CUT_OFF, errors.explain(self._endpoint, Problem.CUT_OFF))
        if reason in _LENGTH:
            return Finished("length")
        # Some servers finish a tool call with "stop".
        if calls := self._reader.tool_calls:
            return Finished("tool_calls", calls, tuple(self._reader.opaque))
        return Finished("stop")
