"""What a provider says about its models."""

from dataclasses import dataclass, field
from typing import Any

from providers import errors, http
from providers.endpoint import Endpoint
from providers.streaming import auth_headers
from providers.types import ProviderError
from providers.values import amount, count, dig, text

LOADING_SECONDS = 120
_PRICE_NAMES = {
    "input": "prompt",
    "output": "completion",
    "cached": "input_cache_read",
    "written": "input_cache_write",
    "written_hour": "input_cache_write_1h",
}


@dataclass(frozen=True, slots=True)
class ListedModel:
    id: str
    context: int | None = None
    prices: dict[str, str] = field(default_factory=dict)  # US dollars per million tokens.
    always_thinks: bool = False
    owner: str = ""


async def list_models(endpoint: Endpoint) -> list[ListedModel]:
    url = endpoint.url("/models?limit=1000" if endpoint.profile.wire == "anthropic" else "/models")
    answer = await http.fetch_json(endpoint, url, auth_headers(endpoint))
    if not (isinstance(answer, list) or (isinstance(answer, dict) and "data" in answer)):
        raise errors.unreadable(endpoint)
    rows = answer if isinstance(answer, list) else _rows(answer, "data")
    return sorted((_listed(endpoint, row) for row in rows if text(dig(row, "id"))), key=lambda model: model.id.lower())


async def describe(endpoint: Endpoint) -> ListedModel | None:
    """The endpoint's own model, with the context that it really has."""
    if endpoint.profile.context_source:
        try:
            context = await _loaded_context(endpoint)
        except ProviderError:
            context = None  # An older server, or one behind a proxy that passes only /v1.
        if context:
            return ListedModel(endpoint.model, context)
    models = await list_models(endpoint)
    # A server with one model answers to any name.
    only = models[0] if len(models) == 1 and endpoint.profile.kind != "hosted" else None
    return next((model for model in models if model.id == endpoint.model), only)


def _rows(answer: Any, name: str) -> list[Any]:
    rows = dig(answer, name)
    return rows if isinstance(rows, list) else []


def _listed(endpoint: Endpoint, row: dict[str, Any]) -> ListedModel:
    sizes = (row.get(name) for name in ("context_length", "context_window", "max_input_tokens", "max_model_len"))
    # Other services use the same names for prices in other units.
    pricing = row.get("pricing") if endpoint.profile.price_list == "openrouter" else None
    per_token = {ours: amount(dig(pricing, theirs)) for ours, theirs in _PRICE_NAMES.items()}
    return ListedModel(
        id=text(row["id"]).removeprefix("models/") if endpoint.profile.kind == "hosted" else text(row["id"]),
        context=count(dig(row, "meta", "n_ctx"), *sizes) or None,
        prices={name: f"{(price * 10**6).normalize():f}" for name, price in per_token.items() if price is not None},
        always_thinks=dig(row, "reasoning", "mandatory") is True,
        owner=text(row.get("owned_by")),
    )


async def _loaded_context(endpoint: Endpoint) -> int | None:
    root, headers = endpoint.base_url.rstrip("/").removesuffix("/v1"), auth_headers(endpoint)

    async def find(path: str, rows: str, name: str, size: str) -> int | None:
        answer = await http.fetch_json(endpoint, root + path, headers)
        names = (endpoint.model, f"{endpoint.model}:latest")
        return count(*(dig(row, size) for row in _rows(answer, rows) if dig(row, name) in names))

    match endpoint.profile.context_source:
        case "ollama":
            # Ollama cuts an overlong prompt without a word, and tells its context only once the model is loaded.
            if context := await find("/api/ps", "models", "name", "context_length"):
                return context
            load = {"model": endpoint.model, "stream": False}
            await http.fetch_json(endpoint, f"{root}/api/generate", headers, load, total=LOADING_SECONDS)
            return await find("/api/ps", "models", "name", "context_length")
        case "lmstudio":
            return await find("/api/v0/models", "data", "id", "loaded_context_length")
        case _:
            answer = await http.fetch_json(endpoint, f"{root}/api/extra/true_max_context_length", headers)
            return count(dig(answer, "value"))
