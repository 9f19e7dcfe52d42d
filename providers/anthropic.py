"""Anthropic's wire format, Messages."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson

from providers.endpoint import Endpoint
from providers.messages import Message, cache_control, last_asked, mark, merge
from providers.profile import Json
from providers.types import ChatRequest, StreamEvent, TextDelta, ThinkingDelta, ToolCall, Usage, UsageReport
from providers.values import count, dig, text

PATH = "/messages"
# Later versions refuse temperature even on the models that take it.
VERSION = "2023-06-01"
# Thinking spends the output limit, which this format requires.
THINKING_ROOM = 4096


def headers(endpoint: Endpoint) -> dict[str, str]:
    return {"anthropic-version": VERSION} | ({"x-api-key": endpoint.key} if endpoint.key else {})


def body(endpoint: Endpoint, request: ChatRequest, *, thinks: bool) -> Json:
    # Most models answer a system message inside the history with an error.
    messages = merge(request.sections, late_system="user")
    mark(messages, endpoint.profile)
    _rename_foreign_calls(messages)
    marker = cache_control(hour=endpoint.hour_cache)
    limit = int(request.sampling.get("max_tokens") or request.reserve)
    result: Json = {"max_tokens": limit + (THINKING_ROOM if thinks else 0)}
    if messages and messages[0].role == "system":
        result["system"] = messages.pop(0).parts(marker)

    # Thinking is required back within the tool round that is running, and can be an error anywhere else.
    asked = last_asked(messages)
    turns: list[Json] = []
    for number, message in enumerate(messages):
        role = "assistant" if message.role == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        if number > asked and message.thinking:
            turns[-1]["content"] += [dict(block) for block in message.thinking.opaque]
        turns[-1]["content"] += _blocks(message, marker)
    result["messages"] = turns

    if stop := [string for string in request.stop if string.strip()]:
        result["stop_sequences"] = stop[: endpoint.profile.most_stops]
    if request.tools:
        result["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": dict(tool.parameters)}
            for tool in request.tools
        ]
    return result


def _rename_foreign_calls(messages: Sequence[Message]) -> None:
    """A chat may hold another provider's call ids. This format refuses punctuation in one, and a repeat."""
    taken: set[str] = set()
    renamed: dict[str, str] = {}
    for message in messages:
        calls = []
        for call in message.tool_calls:
            usable = re.fullmatch(r"[A-Za-z0-9_-]+", call.id) and call.id not in taken
            renamed[call.id] = call.id if usable else f"renamed_{len(taken)}"
            taken.add(renamed[call.id])
            calls.append(replace(call, id=renamed[call.id]))
        message.tool_calls = tuple(calls)
        message.tool_call_id = renamed.get(message.tool_call_id, message.tool_call_id)


def _blocks(message: Message, marker: Json) -> list[Json]:
    if message.role == "tool":
        block = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.text}
        return [block | marker if message.marked else block]
    return message.parts(marker) + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": _arguments(call)} for call in message.tool_calls
    ]


def _arguments(call: ToolCall) -> Json:
    try:
        arguments = orjson.loads(call.arguments)
    except orjson.JSONDecodeError:
        return {}
    return arguments if isinstance(arguments, dict) else {}


class Reader:
    """Turns the events of one response into ours."""

    def __init__(self) -> None:
        self.reason = ""
        self._blocks: dict[Any, Json] = {}
        self._usage: Json = {}

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(text(block.get("id")), text(block.get("name")), text(block.get("partial_json")) or "{}")
            for block in self._blocks.values()
            if block.get("type") == "tool_use"
        )

    @property
    def opaque(self) -> list[Json]:
        return [block for block in self._blocks.values() if block.get("type") in ("thinking", "redacted_thinking")]

    def read(self, event: Json) -> list[StreamEvent]:
        match event.get("type"):
            case "message_start":
                return self._report(dig(event, "message", "usage"))
            case "content_block_start":
                self._blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                delta = event["delta"]
                if content := text(delta.get("text")):
                    return [TextDelta(content)]
                block = self._blocks.setdefault(event["index"], {})
                for name in delta.keys() & {"thinking", "signature", "partial_json"}:
                    block[name] = text(block.get(name)) + text(delta[name])
                if thought := text(delta.get("thinking")):
                    return [ThinkingDelta(thought)]
            case "message_delta":
                self.reason = text(dig(event, "delta", "stop_reason")) or self.reason
                return self._report(event.get("usage"))
        return []

    def _report(self, totals: Json | None) -> list[StreamEvent]:
        if not totals:
            return []
        # These are running totals, in which a null means no news.
        self._usage |= {name: value for name, value in totals.items() if value is not None}
        fresh, cached, written, output = (
            count(self._usage.get(f"{name}_tokens"))
            for name in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        prompt = None if fresh is None else count(fresh + (cached or 0) + (written or 0))
        thinking = count(dig(self._usage, "output_tokens_details", "thinking_tokens"))
        return [UsageReport(Usage(prompt, cached, written, output, thinking))]
