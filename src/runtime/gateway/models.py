"""Model calls: what all of them share, and the pass-through to `OPENAI_BASE_URL`."""

import asyncio
import re
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from typing import Protocol

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from agent_sandbox.runtime.domain.config import MIB, Config
from agent_sandbox.runtime.domain.errors import ConfigError, TurnFailed
from agent_sandbox.runtime.gateway import failures, streams
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.net.outbound import Outbound
from agent_sandbox.runtime.secrets.detection import secrets_among

RESPONSES = "responses"
CHAT = "chat/completions"
SEARCH = "alpha/search"

LONGEST_RETRY_AFTER = 20  # seconds; past that, the caller is better served by the failure

# By prefix. The rest either belong to one hop or could choose whose account is billed.
_TO_MODEL = (
    "accept",
    "content-type",
    "openai-beta",
    "originator",
    "session-id",
    "thread-id",
    "user-agent",
    "x-client-request-id",
    "x-codex-",
    "x-dashscope-",
    "x-openai-",
)
_TO_CLI = ("content-type", "openai-model", "x-codex-", "x-reasoning-")


class Models(Protocol):
    """Where the gateway sends model calls."""

    names: list[str]
    keys: list[str]

    def resolve(self, model: str | None) -> tuple[str | None, int | None]:
        """The name for the CLI to ask for, and its context window. Raises `TurnFailed`."""

    async def call(
        self, request: web.BaseRequest, grant: Grant, protocol: str
    ) -> web.StreamResponse:
        """Raises `TurnFailed`, but only while nothing has been sent to the CLI."""


class ModelEndpoint:
    """Passes each CLI's own protocol on, untranslated."""

    def __init__(self, config: Config, outbound: Outbound) -> None:
        self.names: list[str] = []
        self._config = config
        self._outbound = outbound
        self._base = base = URL(config.model_url)
        self.keys = keys_of(base, config.model_key)
        if config.model_key and base.user is not None:
            raise ConfigError("Give either OPENAI_API_KEY or a user in OPENAI_BASE_URL, not both.")
        if config.model_key and not config.model_key.isprintable():
            raise ConfigError("OPENAI_API_KEY holds a line break or another control character.")
        self._urls = {
            protocol: base.with_path(f"{base.path.rstrip('/')}/{protocol}", keep_query=True)
            for protocol in (RESPONSES, CHAT, SEARCH)
        }
        self._who = f"The model endpoint at {base.host_port_subcomponent}"

    def resolve(self, model: str | None) -> tuple[str | None, int | None]:
        if self._base.host == "api.openai.com" and not (self.keys or self._config.cli_login):
            raise TurnFailed(
                "authentication_error",
                "The server has no model key. Start it with OPENAI_API_KEY set, with "
                "OPENAI_BASE_URL at an endpoint that needs no key, or with ABX_AGENTS_CLI_LOGIN=1 "
                "to use the CLI's own login.",
            )
        return model, None

    async def call(
        self, request: web.BaseRequest, grant: Grant, protocol: str
    ) -> web.StreamResponse:
        body = await body_for_model(request, grant)
        headers = headers_for_model(request) | bearer(self._config.model_key)

        async def attempt() -> web.StreamResponse:
            async with await self._outbound.send(
                "POST", self._urls[protocol], headers, body
            ) as answer:
                if answer.status != 200:
                    raise await self._refusal(answer, grant)
                return await pass_on(answer, request, grant, self._who)

        return await retrying(attempt, self._who, self._config.model_retries, back_off)

    async def _refusal(self, answer: aiohttp.ClientResponse, grant: Grant) -> TurnFailed:
        body = await streams.read_some(answer.content, MIB)
        return failures.of_answer(
            answer,
            grant.redactor.redact(body.decode(errors="replace")),
            who=self._who,
            key_setting="OPENAI_API_KEY",
        )


async def body_for_model(request: web.BaseRequest, grant: Grant) -> bytes:
    body = await request.read()
    if grant.needs.verbosity is None or not request.path.endswith(RESPONSES):
        return body
    try:
        fields = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
        text = msgspec.json.decode(fields.get("text", b"{}"), type=dict[str, msgspec.Raw] | None)
    except msgspec.DecodeError:
        raise TurnFailed("invalid_request", "The model call is malformed.") from None
    return msgspec.json.encode(
        {**fields, "text": {**(text or {}), "verbosity": grant.needs.verbosity}}
    )


def headers_for_model(request: web.BaseRequest) -> dict[str, str]:
    headers = streams.headers_named(request.headers, _TO_MODEL)
    headers.pop("accept-encoding", None)
    return headers


def keys_of(url: URL, key: str | None) -> list[str]:
    """Some endpoints take their key in the URL, and quote that in an error."""
    return [each for each in (key, url.password, *secrets_among(url.query)) if each]


def bearer(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def back_off(retry_count: int) -> float:
    return min(0.5 * (1 << retry_count), 8)


async def retrying(
    attempt: Callable[[], Awaitable[web.StreamResponse]],
    who: str,
    retries: int,
    delay: Callable[[int], float],
) -> web.StreamResponse:
    """`attempt` may raise only while it has sent nothing to the CLI."""
    retry_count = 0
    while True:
        try:
            return await attempt()
        except failures.NETWORK_ERRORS as error:
            failed = failures.of_network(error, who=who)
        except failures.Transient as error:
            failed = error
        if retry_count == retries or failed.retry_after > LONGEST_RETRY_AFTER:
            raise failed
        await asyncio.sleep(max(delay(retry_count), failed.retry_after))
        retry_count += 1


async def pass_on(
    answer: aiohttp.ClientResponse, request: web.BaseRequest, grant: Grant, who: str
) -> web.StreamResponse:
    """Copy a successful answer to the CLI, each piece as it arrives."""
    if answer.content_type == "text/html":
        raise TurnFailed(
            "connection_failed", f"{who} answered with a web page. Does its URL lack /v1?"
        )
    if answer.content_type == "application/json" and await _wants_stream(request):
        raise TurnFailed(
            "server_error",
            f"{who} answered with plain JSON, and the CLI needs a stream. "
            "A route in ABX_AGENTS_BRIDGE to its /chat/completions can make up for that.",
        )
    first = await answer.content.readany()
    grant.failure = None
    reply = web.StreamResponse(headers=streams.headers_named(answer.headers, _TO_CLI))
    rest: AsyncIterable[bytes] = answer.content.iter_any()
    if request.path.endswith(CHAT) and answer.content_type == streams.EVENT_STREAM:
        rest = _to_its_finish(first, rest)
    if error := await streams.copy(first, rest, request, reply):
        grant.failure = failures.of_network(error, who=who).failure
    return reply


async def _to_its_finish(tail: bytes, rest: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """Qwen Code 0.24 repeats the text of a stream that just ends, but continues a broken one."""
    async for chunk in rest:
        tail = tail[-4096:] + chunk
        yield chunk
    if not re.search(rb'(?m)^data: ?(\[DONE\]|\{ ?"error")|"finish_reason": ?"\w', tail):
        raise aiohttp.ClientPayloadError


async def _wants_stream(request: web.BaseRequest) -> bool:
    return re.search(rb'"stream":\s*true', await request.read()) is not None
