"""How each provider caches and what it refuses, after its documentation.

Nothing here comes from the product's profiles: these rules are what the profiles are checked against.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise

MINUTE, HOUR = 60, 3600
TOKEN = re.compile(r"\s*(?:[A-Za-z']{1,9}|\d{1,3}|\S)")


def tokenize(text):
    return TOKEN.findall(text)


def blocks_of(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(message):
    return "\n\n".join(block.get("text") or block.get("content") or "" for block in blocks_of(message))


def messages_of(body):
    """The messages of either wire format, the system's first."""
    system = [{"role": "system", "content": body["system"]}] if "system" in body else []
    return system + body["messages"]


def markers_of(body):
    blocks = [body, *(block for message in messages_of(body) for block in blocks_of(message))]
    return [block[name] for block in blocks for name in ("cache_control", "prompt_cache_breakpoint") if name in block]


@dataclass(frozen=True)
class Rules:
    cache: str = "blocks"  # Or "units", "markers", "identical", "none".
    block: int = 128
    minimum: int = 0
    lifetime: float = float("inf")
    holds_reply: bool = False
    marker: str = ""
    automatic_marker: bool = False
    hoists_system: bool = False
    partition: str = ""  # A body field that splits the cache.
    sticky_by: str = ""  # A body field without which a request lands on any of several hosts.
    reports_cached: bool = True
    inline_thinking: str = ""
    thinks: Callable[[dict], bool] = lambda body: False  # Whether the model would think, given this request.
    refusals: dict[str, Callable[[dict], object]] = field(default_factory=dict)

    def refusal(self, body):
        return next((why for why, applies in self.refusals.items() if applies(body)), None)


def has(*names):
    return lambda body: any(name in body for name in names)


def thinking_type(body):
    return body.get("thinking", {}).get("type")


def effort(body):
    return body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")


def prefilled(body):
    return body["messages"][-1]["role"] == "assistant"


def late_system(body):
    return any(message["role"] == "system" for message in body["messages"][1:])


def same_role_twice(body):
    return any(a["role"] == b["role"] != "tool" for a, b in pairwise(body["messages"]))


def assistant_first(body):
    return next(message["role"] for message in body["messages"] if message["role"] != "system") == "assistant"


def replies(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def template_thinks(body):
    return body.get("chat_template_kwargs", {}).get("enable_thinking", True)


STRICT_TEMPLATE = {
    "System message must be at the beginning": late_system,
    "Conversation roles must alternate": lambda body: same_role_twice(body) or assistant_first(body),
}


def deepseek(model):
    def thinks(body):
        return thinking_type(body) != "disabled"

    refusals = {
        "temperature must be in [0, 2]": lambda body: not 0 <= body.get("temperature", 1) <= 2,
        "top_p must be in (0, 1]": lambda body: body.get("top_p") == 0,
        "too many stop strings": lambda body: len(body.get("stop", ())) > 16,
        "reasoning_content must be passed back": lambda body: (
            thinks(body) and "tools" in body and any("reasoning_content" not in reply for reply in replies(body))
        ),
    }
    return Rules(
        "units", 128, 64, 24 * HOUR, holds_reply=True, hoists_system="pro" in model, thinks=thinks, refusals=refusals
    )


def openai(model):
    version = float(re.search(r"gpt-([\d.]+)", model)[1])
    must_think = "astra" in model or ("sol" in model and version >= 6.1)

    def thinks(body):
        return version >= 5 and effort(body) != "none"

    refusals = {
        "Unrecognized request argument": has("top_k", "min_p", "top_a", "repetition_penalty", "thinking", "session_id"),
        "Use max_completion_tokens": has("max_tokens"),
        "Unsupported value of reasoning_effort": lambda body: (
            (must_think and effort(body) == "none") or (version < 5 and effort(body))
        ),
        "Unsupported sampler": lambda body: thinks(body) and has("temperature", "top_p")(body),
        "Unsupported parameter: stop": lambda body: version >= 5 and "stop" in body,
        "Too many breakpoints": lambda body: (
            len(markers_of(body)) + ("prompt_cache_options" not in body) > 4 or (version < 5.6 and markers_of(body))
        ),
    }
    rules = Rules("blocks", 2048 if version == 5.5 else 128, 1024, 30 * MINUTE, thinks=thinks, refusals=refusals)
    if version < 5.6:
        return rules
    marker = "prompt_cache_breakpoint"
    return replace(rules, cache="markers", block=1, marker=marker, automatic_marker=True, partition="prompt_cache_key")


def anthropic(model):
    family, major, minor = re.search(r"claude-([a-z]+)-(\d)(?:[-.](\d)\b)?", model).groups()
    version = float(f"{major}.{minor or 0}")
    minimum = {
        **dict.fromkeys([("sonnet", 4.5), ("sonnet", 4.6), ("sonnet", 5), ("opus", 4.8)], 1024),
        **dict.fromkeys([("haiku", 4.5), ("opus", 4.5), ("opus", 4.6)], 4096),
        ("opus", 4.7): 2048,
    }.get((family, version), 512)
    ways = {None, "enabled" if version <= 4.5 else "adaptive"}
    if (family, version) == ("sonnet", 5.5):
        ways.add("between_tools")
    elif family != "fable" and (family, version) != ("opus", 5.5):
        ways.add("disabled")

    def thinks(body):
        return thinking_type(body) in ("enabled", "adaptive") or (version >= 5 and "thinking" not in body)

    def hour_after_minutes(body):
        lifetimes = [marker.get("ttl", "5m") for marker in markers_of(body)]
        return lifetimes != sorted(lifetimes)

    def thinking_in_an_old_turn(body):
        kinds = [{block["type"] for block in blocks_of(reply)} for reply in replies(body)]
        return any("thinking" in a and "tool_use" not in b for n, a in enumerate(kinds) for b in kinds[n:])

    refusals = {
        "max_tokens: Field required": lambda body: "max_tokens" not in body,
        "Extra inputs are not permitted": has("stream_options", "stop", "min_p", "seed", "frequency_penalty"),
        "thinking.type is not supported": lambda body: thinking_type(body) not in ways,
        "max_tokens must be above the budget": lambda body: (
            body.get("thinking", {}).get("budget_tokens", 0) >= body["max_tokens"]
        ),
        "Sampling is not supported": lambda body: (
            (version > 4.6 or thinks(body)) and has("temperature", "top_p", "top_k")(body)
        ),
        "temperature and top_p cannot both be given": lambda body: "temperature" in body and "top_p" in body,
        "A maximum of 4 blocks with cache_control": lambda body: len(markers_of(body)) > 4,
        "A 1h marker must not follow a 5m one": hour_after_minutes,
        "Text blocks must not be empty": lambda body: any(
            block["type"] == "text" and not block["text"].strip() for m in messages_of(body) for block in blocks_of(m)
        ),
        "Prefill is not supported": lambda body: version >= 4.6 and prefilled(body),
        "Unexpected role system": lambda body: any(message["role"] == "system" for message in body["messages"]),
        "The first message must be the user's": assistant_first,
        "A signature no longer matches": thinking_in_an_old_turn,
    }
    return Rules("markers", 1, minimum, 5 * MINUTE, marker="cache_control", thinks=thinks, refusals=refusals)


def gemini(model):
    version = float(re.search(r"gemini-([\d.]+)", model)[1])
    refusals = {
        "Unknown name": has("top_k", "min_p", "thinking", "chat_template_kwargs"),
        "Thinking cannot be that low": lambda body: version >= 3 and effort(body) in ("none", "minimal"),
        "Sampling is not supported": lambda body: version >= 3.6 and has("temperature", "top_p")(body),
        "Prefill is not supported": lambda body: version >= 3.6 and prefilled(body),
        "The first turn must be the user's": assistant_first,
        "A function call is missing its signature": lambda body: any(
            "extra_content" not in reply["tool_calls"][0] for reply in replies(body) if "tool_calls" in reply
        ),
    }
    return Rules(
        block=2050 if version >= 4 else 128,
        minimum=2048 if version < 3 else 4096,
        lifetime=5 * MINUTE,
        inline_thinking="thought",
        thinks=lambda body: effort(body) != "none",
        refusals=refusals,
    )


def openrouter(model):
    # Here a preset stands for Claude, which its name does not tell.
    model = "anthropic/claude-sonnet-5.5" if model.startswith("@preset/") else model
    host = anthropic(model) if "claude" in model else Rules(minimum=64, lifetime=10 * MINUTE)
    refusals = {"A maximum of 4 blocks with cache_control": lambda body: len(markers_of(body)) > 4}
    return replace(host, sticky_by="session_id", thinks=lambda body: effort(body) != "none", refusals=refusals)


def kimi(model):
    k3 = "k3" in model
    refusals = {
        "Only the fixed value is allowed": has("temperature", "top_p", "n", "frequency_penalty", "presence_penalty"),
        "thinking is not supported": lambda body: (k3 or "k2.7" in model) and "thinking" in body,
        "reasoning_content is missing": lambda body: any(
            "reasoning_content" not in reply
            for reply in replies(body)
            if k3 or ("tool_calls" in reply and thinking_type(body) != "disabled")
        ),
    }
    return Rules(lifetime=5 * MINUTE, thinks=lambda body: thinking_type(body) != "disabled", refusals=refusals)


def minimax(model):
    refusals = {
        "invalid params (2013)": same_role_twice,
        "temperature is out of range": lambda body: body.get("temperature", 1) > (1 if "M2" in model else 2),
        "thinking is not supported": lambda body: "M2" in model and "thinking" in body,
    }
    return Rules(
        minimum=512,
        lifetime=5 * MINUTE,
        inline_thinking="think",
        thinks=lambda body: thinking_type(body) != "disabled",
        refusals=refusals,
    )


LLAMACPP = Rules(block=1, holds_reply=True, thinks=template_thinks, refusals=STRICT_TEMPLATE)
BY_EFFORT = replace(LLAMACPP, thinks=lambda body: effort(body) != "none")

# A name's rules, or a function that gives them for a model.
RULES = {
    "blocks": Rules(),
    "units": Rules("units", holds_reply=True),
    "hoisting": Rules(hoists_system=True),
    "identical": Rules("identical"),
    "none": Rules("none"),
    "deepseek": deepseek,
    "deepseek-blocks": lambda model: replace(deepseek(model), cache="blocks"),
    "openai": openai,
    "anthropic": anthropic,
    "gemini": gemini,
    "openrouter": openrouter,
    "kimi": kimi,
    "minimax": minimax,
    "llamacpp": LLAMACPP,
    "ollama": replace(BY_EFFORT, lifetime=5 * MINUTE, hoists_system=True),
    "lmstudio": replace(BY_EFFORT, reports_cached=False),
    "koboldcpp": replace(LLAMACPP, reports_cached=False, thinks=lambda body: False),
    "vllm": replace(LLAMACPP, block=16, minimum=16),
}
