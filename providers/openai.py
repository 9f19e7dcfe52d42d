"""The OpenAI-compatible wire format, Chat Completions."""

from dataclasses import replace
from typing import Any

from providers.endpoint import Endpoint
from providers.messages import Message, cache_control, last_asked, mark, merge
from providers.profile import Json, Profile
from providers.types import ChatRequest, StreamEvent, TextDelta, Thinking, ThinkingDelta, ToolCall, Usage, UsageReport
from providers.values import amount, count, dig, text

PATH = "/chat/completions"


def headers(endpoint: Endpoint) -> dict[str, str]:
    return {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}


def body(endpoint: Endpoint, request: ChatRequest, *, thinks: bool) -> Json:
    profile = endpoint.profile
    messages = merge(request.sections)
    marker: Json = {}
    if profile.marker:
        mark(messages, profile)
        explicit: Json = {profile.marker: {"mode": "explicit"}}
        marker = cache_control(hour=endpoint.hour_cache) if profile.marker == "cache_control" else explicit
    asked = last_asked(messages)
    result: Json = {
        "messages": [
            _message(message, marker, profile, request, running=number > asked)
            for number, message in enumerate(messages)
        ],
        "stream_options": {"include_usage": True},
    }
    if stop := request.stop[: profile.most_stops]:
        result["stop"] = stop
    if request.tools:
        result["tools"] = [
            {
                "type": "function",
                "function": {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)},
            }
            for tool in request.tools
        ]
    return result


def _message(message: Message, marker: Json, profile: Profile, request: ChatRequest, *, running: bool) -> Json:
    # With markers, a message has parts whether it is marked or not: hosts render the two shapes differently.
    in_parts = marker and message.role != "assistant"
    result: Json = {"role": message.role, "content": message.parts(marker) if in_parts else message.text}
    if message.tool_call_id:
        result["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        result["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.tool_calls
        ]
    required = {
        "never": False,
        "in_round": running and bool(message.tool_calls),
        "on_tool_calls": bool(message.tool_calls),
        "with_tools": bool(request.tools) and request.thinking,
        "always": True,
    }
    if message.role == "assistant" and required[profile.thinking_back]:
        _return_thinking(result, message.thinking or Thinking(), profile, request)
    return result


def _return_thinking(message: Json, thinking: Thinking, profile: Profile, request: ChatRequest) -> None:
    match profile.thinking_back_as:
        # While the model thinks, the field has to be there even on a message that had no thinking.
        case "reasoning_content" if thinking.text or request.thinking or profile.always_thinks:
            message["reasoning_content"] = thinking.text
        case "inline" if thinking.text:
            message["content"] = f"<think>{thinking.text}</think>\n\n{message['content']}"
        case "reasoning_details" if thinking.opaque:
            message["reasoning_details"] = [dict(detail) for detail in thinking.opaque]
        case "extra_content":
            signatures = {item.get("tool_call_id"): item.get("extra_content") for item in thinking.opaque}
            for call in message["tool_calls"]:
                if signature := signatures.get(call["id"]):
                    call["extra_content"] = signature


class Reader:
    """Turns the chunks of one response into events."""

    def __init__(self) -> None:
        self.reason = ""
        self.opaque: list[Json] = []
        self._streamed = False
        self._calls: dict[Any, ToolCall] = {}

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(
            replace(call, id=call.id or f"call_{number}", arguments=call.arguments or "{}")
            for number, call in enumerate(self._calls.values())
        )

    def read(self, chunk: Json) -> list[StreamEvent]:
        events: list[StreamEvent] = []
        choice = (chunk.get("choices") or [{}])[0]
        # A server that cannot stream sends the whole message instead. Some repeat it after their deltas.
        self._streamed = self._streamed or bool(choice.get("delta"))
        delta = choice.get("delta" if self._streamed else "message") or {}
        if thought := text(delta.get("reasoning_content") or delta.get("reasoning")):
            events.append(ThinkingDelta(thought))
        if content := text(delta.get("content")):
            events.append(TextDelta(content))
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        self.reason = "refusal" if delta.get("refusal") else self.reason or text(choice.get("finish_reason"))
        if usage := chunk.get("usage") or choice.get("usage"):
            events.append(UsageReport(_usage(usage, chunk.get("timings"))))
        return events

    def _add_to_call(self, piece: Json) -> None:
        # Gemini sends each call whole, without an index.
        place = piece.get("index", piece.get("id"))
        call = self._calls.get(place, ToolCall("", "", ""))
        self._calls[place] = call = ToolCall(
            call.id or text(piece.get("id")),
            call.name or text(dig(piece, "function", "name")),
            call.arguments + text(dig(piece, "function", "arguments")),
        )
        if signature := piece.get("extra_content"):
            self.opaque.append({"tool_call_id": call.id, "extra_content": signature})

    def _add_detail(self, detail: Json) -> None:
        """A block of reasoning arrives in pieces, and has to go back whole."""
        last = self.opaque[-1] if self.opaque else {}
        name = next((name for name in ("text", "summary") if name in last), None)
        if name and all(last.get(same) == detail.get(same) for same in ("type", "index")):
            joined = text(last[name]) + text(detail.get(name))
            last |= {field: value for field, value in detail.items() if value} | {name: joined}
        else:
            self.opaque.append(detail)


def _usage(usage: Json, timings: Any) -> Usage:
    prompt, output, total = (count(usage.get(f"{name}_tokens")) for name in ("prompt", "completion", "total"))
    if prompt is not None and output is not None and total is not None:
        output = max(output, total - prompt)  # Gemini counts its thinking in the total alone.
    return Usage(
        prompt=prompt,
        cached=count(
            dig(usage, "prompt_tokens_details", "cached_tokens"),
            usage.get("prompt_cache_hit_tokens"),
            usage.get("cached_tokens"),
            dig(timings, "cache_n"),
        ),
        written=count(dig(usage, "prompt_tokens_details", "cache_write_tokens")),
        output=output,
        thinking=count(dig(usage, "completion_tokens_details", "reasoning_tokens")),
        cost=amount(usage.get("cost")),
    )
