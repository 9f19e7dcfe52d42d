"""What each provider needs, as data. A new compatible service is one more row; docs/providers.md has the recipe."""

from dataclasses import replace
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from providers.profile import HOUR, CacheRules, Json, Profile

LIMIT_ONLY = frozenset({"max_tokens"})
STANDARD = LIMIT_ONLY | {"temperature", "top_p", "frequency_penalty", "presence_penalty", "seed"}


def effort(level: str) -> Json:
    return {"reasoning_effort": level}


def thinking(kind: str, **more: Any) -> Json:
    return {"thinking": {"type": kind, **more}}


def template_thinking(enabled: bool) -> Json:
    return {"chat_template_kwargs": {"enable_thinking": enabled}}


def markers(minimum: int, lifetime: int = 300) -> CacheRules:
    return CacheRules("markers", lifetime, minimum, granularity=1)


DEEPSEEK = Profile(
    "deepseek",
    "DeepSeek",
    "hosted",
    "https://api.deepseek.com",
    "https://platform.deepseek.com/api_keys",
    suggested_model="deepseek-flash",
    price_list="deepseek",
    peak_on_weekdays_only=True,
    cache=CacheRules("units", 12 * HOUR, minimum=64, holds_reply=True),
    thinking_off=thinking("disabled"),
    thinking_on=thinking("enabled"),
    thinking_back="with_tools",
    samplers=STANDARD,
    sampler_ranges={"temperature": (0, 2), "top_p": (0.01, 1)},
    most_stops=16,
)

BEFORE_BREAKPOINTS = {
    "cache": CacheRules(lifetime=1800, minimum=1024),
    "marker": "",
    "body": {},
    # It steers routing on these models. On later ones it would only keep chats from sharing their head.
    "session_field": "prompt_cache_key",
}
OPENAI = Profile(
    "openai",
    "OpenAI",
    "hosted",
    "https://api.openai.com/v1",
    "https://platform.openai.com/api-keys",
    suggested_model="gpt-6-luna",
    price_list="openai",
    cache=markers(1024, lifetime=1800),
    marker="prompt_cache_breakpoint",
    # The automatic breakpoint would pay the write surcharge on a tail that is never read again.
    body={"prompt_cache_options": {"mode": "explicit"}},
    thinking_off=effort("none"),
    thinking_least=effort("low"),
    thinking_on=effort("medium"),
    samplers=STANDARD,
    samplers_while_thinking=LIMIT_ONLY | {"seed"},
    sampler_names={"max_tokens": "max_completion_tokens"},
    most_stops=0,
    models=(
        (r"gpt-[34]|gpt-5(\.[1-5])?($|[-:])|^o\d", BEFORE_BREAKPOINTS),
        (r"gpt-5\.5", {"cache": CacheRules(lifetime=1800, minimum=1024, granularity=2048)}),
        (r"gpt-[34]", {"thinking_off": {}, "thinking_on": {}, "samplers_while_thinking": None, "most_stops": 4}),
        (r"gpt-5($|-)|^o\d|astra|gpt-(6\.[1-9]\d*|[7-9][.\d]*)-sol", {"thinking_off": None}),
    ),
)

# OpenRouter writes a dot where Anthropic writes a hyphen.
CLAUDE_MINIMUMS = (
    (r"claude-3|(sonnet|opus)-4|sonnet-5(?![-.]\d\b)", {"cache": markers(1024)}),
    (r"opus-4[-.]7|3([-.]5)?-haiku", {"cache": markers(2048)}),
    (r"haiku-4[-.]5|opus-4[-.][56]", {"cache": markers(4096)}),
)
CLAUDE_SAMPLERS = LIMIT_ONLY | {"temperature", "top_p", "top_k"}
ANTHROPIC = Profile(
    "anthropic",
    "Anthropic",
    "hosted",
    "https://api.anthropic.com/v1",
    "https://console.anthropic.com/settings/keys",
    wire="anthropic",
    suggested_model="claude-haiku-5-5",
    price_list="anthropic",
    cache=markers(512),
    marker="cache_control",
    hour_body={},
    thinking_off=thinking("disabled"),
    thinking_least=thinking("adaptive", display="summarized") | {"output_config": {"effort": "low"}},
    thinking_on=thinking("adaptive", display="summarized"),
    samplers=LIMIT_ONLY,
    samplers_while_thinking=LIMIT_ONLY,
    sampler_ranges={"temperature": (0, 1)},
    temperature_excludes_top_p=True,
    bare_429_is_a_cap=True,
    models=(
        *CLAUDE_MINIMUMS,
        (r"claude-3|claude-\w+-4($|-)", {"thinking_off": {}}),
        (r"claude-3|claude-\w+-4(-[0-6])?($|-\d{8}|-latest)", {"samplers": CLAUDE_SAMPLERS}),
        (r"claude-3|claude-\w+-4(-[0-5])?($|-\d{8}|-latest)", {"thinking_on": thinking("enabled", budget_tokens=2048)}),
        (r"sonnet-5-[5-9]\b", {"thinking_off": thinking("between_tools")}),
        (r"opus-5-[5-9]\b|fable", {"thinking_off": None}),
    ),
)

GEMINI_CACHES = (
    (r"gemini", {"cache": CacheRules(minimum=4096)}),
    (r"gemini-2\.5", {"cache": CacheRules(minimum=2048)}),
    (r"gemini-4", {"cache": CacheRules(minimum=4096, granularity=2050)}),
)
GEMINI = Profile(
    "gemini",
    "Gemini",
    "hosted",
    "https://generativelanguage.googleapis.com/v1beta/openai",
    "https://aistudio.google.com/apikey",
    suggested_model="gemini-3.5-flash-lite",
    price_list="google",
    cache=CacheRules(minimum=4096),
    thinking_off=None,
    thinking_least=effort("low"),
    thinking_on=effort("medium"),
    thinking_back="on_tool_calls",
    thinking_back_as="extra_content",
    thinking_tags=("think", "thinking", "thought"),
    samplers=LIMIT_ONLY,
    most_stops=5,
    models=(
        *GEMINI_CACHES,
        (r"gemini-(2|3(\.[0-5])?-)|gemma", {"samplers": LIMIT_ONLY | {"temperature", "top_p"}}),
        (r"gemini-2\.5-flash", {"thinking_off": effort("none")}),
        (r"gemini-2\.0|gemma", {"thinking_off": {}, "thinking_on": {}}),
    ),
)

OPENROUTER = Profile(
    "openrouter",
    "OpenRouter",
    "hosted",
    "https://openrouter.ai/api/v1",
    "https://openrouter.ai/settings/keys",
    suggested_model="deepseek/deepseek-v4-flash",
    price_list="openrouter",
    # It would cut the middle out of an overlong prompt instead of saying so.
    body={"transforms": []},
    cache=CacheRules(lifetime=600),  # How long a chat stays with one host.
    # A preset or a router can stand for Claude under any name, so markers are the rule and not the exception.
    marker="cache_control",
    hour_body={},
    session_field="session_id",
    thinking_off={"reasoning": {"effort": "none"}},
    thinking_least={"reasoning": {"effort": "low"}},
    thinking_on={"reasoning": {"effort": "medium"}},
    thinking_back="on_tool_calls",
    thinking_back_as="reasoning_details",
    most_stops=4,
    models=(
        # Claude refuses a signed thought once the text before it has changed, as it does when a tail goes.
        (r"anthropic|claude", {"cache": markers(512), "thinking_back": "in_round"}),
        *CLAUDE_MINIMUMS,
        (r"openai/gpt-(5\.[6-9]|[6-9])", {"cache": markers(1024, lifetime=600)}),
        (r"^~?(openai|deepseek|moonshotai|minimax|qwen|z-ai|x-ai|mistralai|meta-llama)/", {"hour_body": None}),
        # On Gemini a marker buys a five-minute cache, where the automatic one is free.
        (r"gemini", {"marker": "", "hour_body": None}),
        *GEMINI_CACHES,
    ),
)

KIMI = Profile(
    "kimi",
    "Kimi",
    "hosted",
    "https://api.moonshot.ai/v1",
    "https://platform.moonshot.ai/console/api-keys",
    suggested_model="kimi-k2.6",
    price_list="moonshotai",
    thinking_off=thinking("disabled"),
    thinking_on=thinking("enabled"),
    thinking_back="on_tool_calls",
    samplers=LIMIT_ONLY,
    most_stops=5,
    models=(
        (r"k2\.7|k2-thinking", {"thinking_off": None, "thinking_on": {}}),
        (
            r"kimi-k[3-9]",
            {
                "thinking_off": None,
                "thinking_least": effort("low"),
                "thinking_on": effort("high"),
                "thinking_back": "always",
                "hour_body": {"prompt_cache_options": {"mode": "implicit", "ttl": "1h"}},
            },
        ),
    ),
)

MINIMAX = Profile(
    "minimax",
    "MiniMax",
    "hosted",
    "https://api.minimax.io/v1",
    "https://platform.minimax.io",
    suggested_model="MiniMax-M3",
    price_list="minimax",
    cache=CacheRules(minimum=512),
    thinking_off=None,
    thinking_back="always",
    thinking_back_as="inline",
    samplers=LIMIT_ONLY | {"temperature", "top_p"},
    sampler_ranges={"temperature": (0.01, 2)},
    most_stops=0,
    models=(
        (r"\bM2", {"sampler_ranges": {"temperature": (0.01, 1)}}),
        (r"\bM3(?!\.)", {"thinking_off": thinking("disabled"), "thinking_on": thinking("adaptive")}),
    ),
)

LLAMACPP = Profile(
    "llamacpp",
    "llama.cpp",
    "local",
    "http://127.0.0.1:8080/v1",
    cache=CacheRules(lifetime=24 * HOUR, granularity=1, holds_reply=True),
    thinking_off=template_thinking(False),
    thinking_on=template_thinking(True),
    sampler_names={"repetition_penalty": "repeat_penalty"},
    silence=600,  # A processor can take minutes to read a long prompt.
)
OLLAMA = replace(
    LLAMACPP,
    name="ollama",
    label="Ollama",
    base_url="http://127.0.0.1:11434/v1",
    cache=replace(LLAMACPP.cache, lifetime=300),
    thinking_off=effort("none"),
    thinking_on=effort("medium"),
    samplers=STANDARD,
    context_source="ollama",
    assumed_context=4096,
)
LMSTUDIO = replace(
    LLAMACPP,
    name="lmstudio",
    label="LM Studio",
    base_url="http://127.0.0.1:1234/v1",
    cache=replace(LLAMACPP.cache, lifetime=HOUR),
    thinking_off=effort("none"),
    thinking_on=effort("medium"),
    context_source="lmstudio",
    assumed_context=4096,
)
KOBOLDCPP = replace(
    LLAMACPP,
    name="koboldcpp",
    label="KoboldCpp",
    base_url="http://127.0.0.1:5001/v1",
    sampler_names={"repetition_penalty": "rep_pen"},
    context_source="koboldcpp",
    assumed_context=4096,
)
VLLM = replace(
    LLAMACPP,
    name="vllm",
    label="vLLM",
    base_url="http://127.0.0.1:8000/v1",
    cache=replace(LLAMACPP.cache, minimum=16, granularity=16),
    sampler_names={},
)
BUILTIN = replace(LLAMACPP, name="builtin", label="Built-in", kind="builtin", base_url="", assumed_context=8192)

# An unknown service is told not to think in each of the common ways. One that objects is asked again without.
CUSTOM = Profile(
    "custom",
    "OpenAI-compatible",
    "other",
    thinking_off=effort("none") | thinking("disabled") | template_thinking(False),
    thinking_least=effort("low"),
    thinking_on=effort("medium") | thinking("enabled") | template_thinking(True),
    most_stops=4,
    silence=300,
)
CUSTOM_MESSAGES = replace(
    ANTHROPIC,
    name="custom-messages",
    label="Anthropic-compatible",
    kind="other",
    base_url="",
    keys_url="",
    suggested_model="",
    price_list="",
    cache=markers(0),
    samplers=CLAUDE_SAMPLERS,
    bare_429_is_a_cap=False,
    silence=300,
    models=((r"claude", {"cache": ANTHROPIC.cache, "samplers": ANTHROPIC.samplers}), *ANTHROPIC.models),
)

HOSTED = (DEEPSEEK, OPENROUTER, ANTHROPIC, OPENAI, GEMINI, KIMI, MINIMAX)
LOCAL = (LLAMACPP, OLLAMA, LMSTUDIO, KOBOLDCPP, VLLM)
PROFILES = {profile.name: profile for profile in (*HOSTED, *LOCAL, BUILTIN, CUSTOM, CUSTOM_MESSAGES)}

# How a local server signs the rows of its model list.
SERVERS_BY_OWNER = {"llamacpp": LLAMACPP, "library": OLLAMA, "koboldcpp": KOBOLDCPP, "vllm": VLLM}


@lru_cache(maxsize=256)
def profile_for(provider: str, model: str = "", base_url: str = "") -> Profile:
    """The rules for one model. A known provider's address gets that provider's rules, however it was entered."""
    profile = PROFILES.get(provider, CUSTOM)
    if profile.kind == "other":
        host = urlsplit(base_url).hostname
        same = (known for known in HOSTED if known.wire == profile.wire and urlsplit(known.base_url).hostname == host)
        profile = next(same, profile)
    return profile.for_model(model)
