"""The scripted provider's answers in each wire format. Every method gives the payloads of the events to send."""


class OpenAIWire:
    def __init__(self, rules, body, bill, output):
        self.tag = rules.inline_thinking
        self.calls = 0
        self.usage = {"prompt_tokens": bill.prompt, "completion_tokens": output, "total_tokens": bill.prompt + output}
        if rules.reports_cached:
            written = {} if bill.written is None else {"cache_write_tokens": bill.written}
            self.usage["prompt_tokens_details"] = {"cached_tokens": bill.cached, **written}
        self.wants_usage = body.get("stream_options", {}).get("include_usage")

    def chunk(self, delta, reason=None):
        return {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    def start(self):
        return [self.chunk({"role": "assistant", "content": None})]

    def text(self, text):
        return [self.chunk({"content": text})]

    def thinking(self, text):
        if self.tag:
            return self.text(f"<{self.tag}>{text}</{self.tag}>\n\n")
        return [self.chunk({"content": None, "reasoning_content": text})]

    def tool_call(self, call):
        first = {"index": self.calls, "id": call.id, "function": {"name": call.name, "arguments": call.arguments[:3]}}
        if self.tag == "thought":
            first["extra_content"] = {"google": {"thought_signature": "signed"}}
        rest = {"index": self.calls, "function": {"arguments": call.arguments[3:]}}
        self.calls += 1
        return [self.chunk({"tool_calls": [piece]}) for piece in (first, rest)]

    def end(self, reason):
        usage = [{"choices": [], "usage": self.usage}] if self.wants_usage else []
        return [self.chunk({}, reason), *usage, "[DONE]"]


class AnthropicWire:
    def __init__(self, rules, body, bill, output):
        written = bill.written or 0
        self.usage = {
            "input_tokens": bill.prompt - bill.cached - written,
            "cache_read_input_tokens": bill.cached,
            "cache_creation_input_tokens": written,
            "output_tokens": 1,
        }
        self.output = output
        self.index, self.kind = -1, None

    def start(self):
        return [{"type": "message_start", "message": {"role": "assistant", "usage": self.usage}}, {"type": "ping"}]

    def delta(self, block, **delta):
        events = []
        if block["type"] != self.kind or self.kind == "tool_use":
            events = self.stop_block()
            self.index, self.kind = self.index + 1, block["type"]
            events.append({"type": "content_block_start", "index": self.index, "content_block": block})
        return [*events, {"type": "content_block_delta", "index": self.index, "delta": delta}]

    def stop_block(self):
        signed = self.kind == "thinking"
        events = self.delta({"type": "thinking"}, type="signature_delta", signature="signed") if signed else []
        return [*events, {"type": "content_block_stop", "index": self.index}] if self.kind else []

    def text(self, text):
        return self.delta({"type": "text", "text": ""}, type="text_delta", text=text)

    def thinking(self, text):
        return self.delta({"type": "thinking", "thinking": ""}, type="thinking_delta", thinking=text)

    def tool_call(self, call):
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        return self.delta(block, type="input_json_delta", partial_json=call.arguments)

    def end(self, reason):
        reason = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}.get(reason, reason)
        usage = {"input_tokens": None, "output_tokens": self.output}
        delta = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        return [*self.stop_block(), delta, {"type": "message_stop"}]
