"""Every way in which a call fails, as a Problem and words that say what to do."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import orjson
from django.utils.translation import gettext as _

from providers.endpoint import Endpoint
from providers.types import Problem, ProviderError
from providers.values import amount, count, dig, text

LONGEST_QUOTE = 300

# The words decide before the status: an empty balance comes as 400, 402, 429 or even 200.
_SIGNS = {
    Problem.NO_MONEY: (
        r"insufficient[_ ](quota|balance|credits|funds)|credit[_ ]balance|billing_error|exceeded_current_quota"
        r"|prepa(id|yment) credit|spend(ing)?[_ ](cap|limit)|specified api usage limit"
    ),
    Problem.TOO_LONG: (
        r"exceed_context_size|context_length_exceeded|maximum context length|prompt is too long|request_too_large"
        r"|exceeds? (\w+ ){0,3}context|exceeds the maximum number of tokens|exceeded model token limit"
        r"|context window exceeds|greater than the context length|context length of only"
    ),
    Problem.BAD_KEY: r"api[_ ]key[_ ](not[_ ]valid|invalid)|(invalid|incorrect)[_ ]api[_ ]key|authentication_error",
    Problem.FILTERED: r"content[_ ](filter|policy)|moderation|flagged|prohibited_content",
    Problem.BUSY: r"overloaded|rate[_ ]limit|resource_exhausted|\"(api|server)_error\"",
}
_STATUSES = {401: Problem.BAD_KEY, 402: Problem.NO_MONEY, 413: Problem.TOO_LONG}
_STATUSES |= dict.fromkeys((408, 409, 429, *range(500, 600)), Problem.BUSY)
_MINIMAX_STATUSES = {1002: 429, 1004: 401, 1008: 402, 2049: 401}

_CONTEXT = (
    r"(?:maximum context length is|context length of only|token limit:|tokens allowed \(|limit of) ?(\d+)"
    r"|> (\d+) maximum"
)
_PROMPT = r"(\d+) (?:tokens >|input tokens|in the messages)|(?:resulted in|token count \() ?(\d+)"


class TemporaryError(ProviderError):
    """Worth another try, as long as nothing of the reply has come."""

    def __init__(self, problem: Problem, message: str, *, wait: float | None = None) -> None:
        super().__init__(problem, message)
        self.wait = wait


class DisconnectedError(TemporaryError):
    """The connection closed before any answer, as a kept-alive one does that the server has just given up."""


class ThinkingFieldRefusedError(ProviderError):
    """The provider objects to the way in which it was told whether to think."""


def holds_error(payload: Any) -> bool:
    return bool(dig(payload, "error") or dig(payload, "base_resp", "status_code") or dig(payload, "object") == "error")


def from_response(endpoint: Endpoint, status: int, body: bytes, headers: Mapping[str, str]) -> ProviderError:
    try:
        payload = orjson.loads(body)
    except orjson.JSONDecodeError:
        payload = {"message": "" if b"<" in body else body.decode(errors="replace")}
    if 300 <= status < 400:
        words = _("%(name)s redirects to “%(target)s”, and redirects are not followed. Correct the address.")
        target = _quote(endpoint, headers.get("Location", ""))
        return ProviderError(Problem.UNREACHABLE, words % {"name": endpoint.name, "target": target})
    return from_payload(endpoint, payload, status, _retry_after(headers))


def from_payload(endpoint: Endpoint, payload: Any, status: int = 200, wait: float | None = None) -> ProviderError:
    if isinstance(payload, list) and payload:  # Gemini wraps its error in a list.
        payload = payload[0]
    error = dig(payload, "error") or dig(payload, "base_resp") or payload
    if status == 200:
        status = _MINIMAX_STATUSES.get(count(dig(error, "status_code")) or 0) or count(dig(error, "code")) or 200
    said = text(error) or text(dig(error, "message") or dig(error, "status_msg") or dig(error, "detail"))
    whole = repr(error)[:20_000].replace("'", '"')
    signs = (problem for problem, pattern in _SIGNS.items() if re.search(pattern, whole, re.IGNORECASE))
    problem = Problem.BAD_KEY if status == 401 else next(signs, _STATUSES.get(status, Problem.REFUSED))
    if problem is Problem.BUSY and status in (400, 422):
        problem = Problem.REFUSED
    if status == 429 and wait is None and endpoint.profile.bare_429_is_a_cap:
        problem = Problem.NO_MONEY

    words = explain(endpoint, problem, status)
    # A complaint about a key tends to quote a part of it.
    if said and problem is not Problem.BAD_KEY:
        words += " " + _("It said: “%(quote)s”") % {"quote": _quote(endpoint, said)}
    if problem is Problem.BUSY:
        return TemporaryError(problem, words, wait=_number(r'"retryDelay": "(\d+)', whole) if wait is None else wait)
    if problem is Problem.TOO_LONG:
        context = count(dig(error, "n_ctx"), _number(_CONTEXT, whole))
        prompt = count(dig(error, "n_prompt_tokens"), _number(_PROMPT, whole))
        return ProviderError(problem, words, context=context, prompt_tokens=prompt)
    if problem is Problem.REFUSED and status in (400, 422) and re.search("(?i)think|reasoning|template_kwargs", whole):
        return ThinkingFieldRefusedError(problem, words)
    return ProviderError(problem, words)


def explain(endpoint: Endpoint, problem: Problem, status: int = 200) -> str:
    match problem:
        case Problem.BAD_KEY if not endpoint.key:
            words = _("%(name)s needs a key. Paste one on the connection’s page.")
        case Problem.BAD_KEY:
            words = _("%(name)s did not accept the key. Paste a new one on the connection’s page.")
        case Problem.NO_MONEY:
            words = _(
                "The account at %(name)s is out of credit or at its limit. Top it up, or choose another connection."
            )
        case Problem.BUSY:
            words = _("%(name)s is busy or having trouble. Wait a moment and retry.")
        case Problem.FILTERED:
            words = _("The content filter of %(name)s stopped this. Reword the message, or choose another model.")
        case Problem.TOO_LONG:
            words = _("The prompt is too long for this model. Lower the context size on the connection’s page.")
        case Problem.CUT_OFF:
            words = _("%(name)s broke off before the reply was complete. Retry, or continue it.")
        case Problem.UNREACHABLE:
            words = _("Could not reach %(name)s. Check that it is running and that the connection’s address is right.")
        case Problem.REFUSED if status == 404:
            words = _("%(name)s does not know this model or address. Check both on the connection’s page.")
        case Problem.REFUSED:
            words = _("%(name)s refused the request. Check the model and the settings on the connection’s page.")
    return words % {"name": endpoint.name}


def unreadable(endpoint: Endpoint) -> ProviderError:
    words = _("%(name)s sent something that is not a model’s answer. Retry, or check the connection’s address.")
    return ProviderError(Problem.CUT_OFF, words % {"name": endpoint.name})


def silent(endpoint: Endpoint) -> ProviderError:
    # Not tried again unasked: the first call may still be running, and billed.
    words = _("%(name)s went silent for too long. Retry, or allow it more time on the connection’s page.")
    return ProviderError(Problem.CUT_OFF, words % {"name": endpoint.name})


def _quote(endpoint: Endpoint, said: str) -> str:
    """The provider's words, without any that holds the key or, as in a masked copy, one of its ends."""
    ends = (endpoint.key[:8], endpoint.key[-4:]) if endpoint.key else ()
    words = ("…" if any(end in word for end in ends) else word for word in said[:5000].split())
    return " ".join(words)[:LONGEST_QUOTE]


def _number(pattern: str, whole: str) -> int | None:
    found = re.search(pattern, whole)
    return count(*found.groups()) if found else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := amount(headers.get("retry-after-ms"))) is not None:
        return float(milliseconds) / 1000
    if (seconds := amount(headers.get("Retry-After"))) is not None:
        return float(seconds)
    try:
        return max(0.0, parsedate_to_datetime(headers.get("Retry-After", "")).timestamp() - time.time())
    except ValueError:
        return None
