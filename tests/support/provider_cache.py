"""The scripted provider's prefix cache: renders a request to tokens, and bills it by a set of rules."""

import json
from dataclasses import dataclass, field
from itertools import accumulate

from tests.support.provider_rules import HOUR, blocks_of, messages_of, tokenize

LOOK_BACK = 20
HOSTS = 3
# These change the start of the rendered prompt.
HEAD_FIELDS = ("tools", "response_format", "thinking", "reasoning", "reasoning_effort", "output_config")


@dataclass
class Prompt:
    tokens: list[str] = field(default_factory=list)
    block_ends: list[int] = field(default_factory=list)
    markers: dict[int, float] = field(default_factory=dict)  # The lifetime asked for, by position.


@dataclass
class Bill:
    prompt: int
    cached: int
    written: int | None = None
    written_for_an_hour: bool = False


def render(body, rules):
    prompt = Prompt()
    if head := [body[name] for name in HEAD_FIELDS if name in body]:
        prompt.tokens += [json.dumps(head), *tokenize(json.dumps(body["tools"]) if "tools" in body else "")]
    messages = messages_of(body)
    if rules.hoists_system:
        messages = sorted(messages, key=lambda message: message["role"] != "system")
    for message in messages:
        prompt.tokens.append(f"<{message['role']}>")
        for block in blocks_of(message):
            plain = {name: value for name, value in block.items() if name != "cache_control"}
            prompt.tokens += tokenize(block["text"] if "text" in block else json.dumps(plain))
            prompt.block_ends.append(len(prompt.tokens))
            ignored = rules.automatic_marker and message["role"] == "assistant"
            if rules.marker in block and not ignored:
                prompt.markers[len(prompt.tokens)] = HOUR if block[rules.marker].get("ttl") == "1h" else rules.lifetime
        prompt.tokens += tokenize(json.dumps(message["tool_calls"]) if "tool_calls" in message else "")
    automatic = rules.automatic_marker and body.get("prompt_cache_options", {}).get("mode") != "explicit"
    if automatic or "cache_control" in body:
        prompt.markers[prompt.block_ends[-1]] = rules.lifetime
    prompt.tokens.append("<assistant>")
    return prompt


class Cache:
    def __init__(self):
        self.entries = {}  # The hash of a prefix: (when it was last used, how long it lives).
        self.seen = set()
        self.calls = 0

    def bill(self, body, reply, rules, now, key=""):
        self.calls += 1
        prompt = render(body, rules)
        size = len(prompt.tokens)
        host = self.calls % HOSTS if rules.sticky_by and rules.sticky_by not in body else 0
        seed = hash((body.get("model"), key, body.get(rules.partition), host))
        # hashes[n] stands for the first n tokens.
        hashes = list(accumulate(prompt.tokens + tokenize(reply), lambda a, token: hash((a, token)), initial=seed))
        lifetime = HOUR if body.get("prompt_cache_options", {}).get("ttl") == "1h" else rules.lifetime

        def read(ends):
            for end in sorted(ends, reverse=True):
                used, lives = self.entries.get(hashes[end], (0, -1))
                if now - used <= lives:
                    self.entries[hashes[end]] = (now, lives)
                    return end
            return 0

        def write(ends, lives=lifetime):
            self.entries.update({hashes[end]: (now, lives) for end in ends if end >= max(rules.minimum, 1)})

        # The last token of a prompt is always computed.
        boundaries = range(rules.block, size, rules.block)
        with_reply = range(rules.block, len(hashes), rules.block) if rules.holds_reply else boundaries
        match rules.cache:
            case "blocks":
                bill = Bill(size, read(boundaries))
                write(with_reply)
            case "units":
                bill = Bill(size, read(boundaries))
                seen_before = [end for end in boundaries if hashes[end] in self.seen]
                write([*boundaries[-1:], *with_reply[-1:], *seen_before[-1:]])
                self.seen.update(hashes[end] for end in with_reply)
            case "markers":
                cached = max(
                    (read([end for end in prompt.block_ends if end <= at][-LOOK_BACK:]) for at in prompt.markers),
                    default=0,
                )
                for at, lives in prompt.markers.items():
                    write([at], lives)
                last = max((at for at in prompt.markers if at >= rules.minimum), default=0)
                bill = Bill(size, cached, last - cached, HOUR in prompt.markers.values())
            case "identical":
                bill = Bill(size, read([size]))
                write([size])
            case _:
                bill = Bill(size, 0)
        return bill
