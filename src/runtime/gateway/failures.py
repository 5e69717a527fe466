"""Finds the true cause of a failed call, and tells the CLI in a form that it does not retry."""

import re
from typing import Any

import aiohttp
import msgspec
from aiohttp import web

from agent_sandbox.runtime.domain.errors import Failure, FailureCode, TurnFailed
from agent_sandbox.runtime.net.errors import why_unreachable

NETWORK_ERRORS = (aiohttp.ClientError, OSError)  # a timeout is an OSError

_QUOTE_LENGTH = 500

# Only OpenAI has a code for this. vLLM, llama.cpp, Ollama and the relays each have a phrase.
_CONTEXT = re.compile(
    r"context.?(length|window|size)|maximum model length|(prompt|input) is too long"
    r"|range of input length|input token count",
    re.IGNORECASE,
)
_QUOTA = re.compile(
    r"insufficient.(user.)?(quota|balance|credit)|usage_limit|billing_hard_limit|budget.?exceeded",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such) model|model \S+ (not found|does not exist)",
    re.IGNORECASE,
)


class Transient(TurnFailed):
    """A failure that the same call may not meet again."""

    def __init__(self, code: FailureCode, message: str, retry_after: float = 0) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


def of_answer(
    answer: aiohttp.ClientResponse, body: str, *, who: str, key_setting: str, meant: int = 0
) -> TurnFailed:
    """Read a refusal whose `body` is redacted. `meant` is the status of an error sent as a 200."""
    status = meant or answer.status
    said = f"(HTTP {answer.status}){_quote(body)}"
    retry_after = answer.headers.get("Retry-After", "")
    wait = float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else 0
    if status == 401:
        # Not quoted, because endpoints echo the two ends of the key.
        return TurnFailed(
            "authentication_error", f"{who} refused the key (HTTP 401). Check {key_setting}."
        )
    if 300 <= status < 400:
        return TurnFailed(
            "connection_failed",
            f"{who} answered with a redirect (HTTP {status}), which is not followed. "
            "Configure the URL that it leads to.",
        )
    if status == 402 or _QUOTA.search(body):
        return TurnFailed("usage_limit_exceeded", f"{who} has no quota left {said}")
    if status == 403:
        return TurnFailed("authentication_error", f"{who} denied access {said}")
    if status == 429:
        return Transient("rate_limit_exceeded", f"{who} hit a rate limit {said}", wait)
    if status == 413 or _CONTEXT.search(body):
        return TurnFailed("context_length_exceeded", f"{who} found the input too long {said}")
    if _UNKNOWN_MODEL.search(body):
        return TurnFailed("resource_not_found", f"{who} does not know the model {said}")
    if status in (404, 405):
        return TurnFailed(
            "resource_not_found",
            f"{who} does not serve this model or path. Codex needs /responses, or "
            f"ABX_AGENTS_BRIDGE for an endpoint that has only /chat/completions {said}",
        )
    if status in (408, 504):
        return Transient("request_timeout", f"{who} timed out {said}", wait)
    if status in (503, 529):
        return Transient("server_overloaded", f"{who} is overloaded {said}", wait)
    if status >= 500:
        return Transient("server_error", f"{who} failed {said}", wait)
    return TurnFailed("invalid_request", f"{who} refused the request {said}")


def of_network(error: Exception, *, who: str) -> Transient:
    if reason := why_unreachable(error):
        return Transient("connection_failed", f"{who} cannot be reached: {reason}.")
    if isinstance(error, TimeoutError):
        return Transient("request_timeout", f"{who} did not finish its answer in time.")
    return Transient("connection_failed", f"{who} broke off its answer.")


def final(failure: Failure) -> web.Response:
    """Both CLIs give up on a 400 at once. On other statuses they retry, for up to minutes."""
    return web.json_response({"error": final_error(failure)}, status=400)


def final_error(failure: Failure) -> dict[str, Any]:
    # The CLIs search an error's text to decide whether to wait and retry, to compact or to drop an
    # image. So they get the endpoint's words only when it is the request that must change.
    if failure.code == "context_length_exceeded":
        return _error(failure.code, f"{failure.code}: {failure.message}")
    if failure.code == "invalid_request":
        return _error("invalid_prompt", failure.message)
    return _error("invalid_prompt", f"The model call failed for good ({failure.code}).")


def refusal(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"error": _error(code, message)}, status=status)


def _error(code: str, message: str) -> dict[str, Any]:
    return {"type": "invalid_request_error", "code": code, "message": message}


def _quote(body: str) -> str:
    try:
        found = msgspec.json.decode(body)
    except msgspec.DecodeError:
        found = body
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    text = " ".join((found if isinstance(found, str) else body).split())
    return f": {text[:_QUOTE_LENGTH]}" if text else "."
