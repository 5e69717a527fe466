"""The proxy in front of a session's MCP servers, which holds their credentials and allow lists."""

from collections.abc import AsyncIterator

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from agent_sandbox.runtime.domain.errors import Failure, Invalid
from agent_sandbox.runtime.gateway import failures, jsonrpc, streams, tool_filter
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.net.outbound import Outbound
from agent_sandbox.runtime.secrets.detection import names_a_credential
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.vaults import McpUpstream

_TO_SERVER = ("last-event-id", "mcp-", "user-agent")
_TO_CLI = ("content-type", "mcp-")

# If one of these is refused, the CLI goes on without the server's tools.
_CONNECTING = ("initialize", "tools/list")


async def forward(
    request: web.BaseRequest, grant: Grant, label: str, outbound: Outbound
) -> web.StreamResponse:
    upstream = grant.mcp[label]
    who = f"The MCP server '{label}'"
    headers = streams.headers_named(request.headers, _TO_SERVER)
    headers["accept"] = request.headers.get("Accept", "*/*")
    message, body = jsonrpc.Message(), None
    if request.method == "POST":
        message = jsonrpc.parse(await request.read())
        if tool_filter.forbids(message, upstream.allowed_tools):
            return tool_filter.refusal(message)
        # Encoded afresh, so that the server cannot read a repeated key otherwise than we did.
        body = msgspec.json.encode(message)
        headers["content-type"] = "application/json"

    try:
        if grant.read_mcp:  # for each call, so that a rotation counts in the middle of a turn
            upstream = (await grant.read_mcp())[label]
        headers |= {name.lower(): value for name, value in upstream.headers.items()}
        async with await outbound.send(
            request.method, URL(upstream.url), headers, body, public_only=upstream.public_only
        ) as answer:
            failure = _failure(answer.status, message, headers, who)
            if failure is None:
                if answer.ok and message.wants_answer:
                    grant.mcp_failures.pop(label, None)
                reply = web.StreamResponse(
                    status=answer.status, headers=streams.headers_named(answer.headers, _TO_CLI)
                )
                await streams.copy(b"", _Screen(upstream).body(answer), request, reply)
                return reply
    except failures.NETWORK_ERRORS as error:
        failure = failures.of_network(error, who=who).failure
    except Invalid as error:
        failure = Failure("authentication_error", f"{who} was not called. {error.message}")

    if not message.wants_answer:
        return web.Response(status=502, text=failure.message)
    grant.mcp_failures[label] = failure
    # Not the server's own status: a 401 would send the CLI looking for an OAuth login.
    return jsonrpc.error(message, jsonrpc.INTERNAL_ERROR, failure.message)


def _failure(
    status: int, message: jsonrpc.Message, headers: dict[str, str], who: str
) -> Failure | None:
    """None for what is the CLI's to handle, such as the 404 of a session that has expired."""
    if status in (401, 403):
        return Failure("authentication_error", f"{who} refused its credentials (HTTP {status}).")
    if 300 <= status < 400:
        return Failure(
            "connection_failed",
            f"{who} answered with a redirect (HTTP {status}), which is not followed. "
            "Use the URL that it leads to.",
        )
    expired = status == 404 and "mcp-session-id" in headers
    if status >= 400 and message.method in _CONNECTING and not expired:
        return Failure("connection_failed", f"{who} answered HTTP {status}.")
    return None


class _Screen:
    """Keeps from the CLI the tools that it may not call, and any echo of the credentials."""

    def __init__(self, upstream: McpUpstream) -> None:
        self._allowed = upstream.allowed_tools
        # Other headers hold such things as a project's id, which the model must read in results.
        credentials = [
            value for name, value in upstream.headers.items() if names_a_credential(name)
        ]
        self._redactor = Redactor(credentials, shapes=False)

    async def body(self, answer: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        if answer.content_type != streams.EVENT_STREAM:
            yield self._message(await streams.read_some(answer.content, streams.MAX_MESSAGE_BYTES))
            return
        async for fields, data in streams.events(streams.lines(answer.content)):
            data_lines = [b"data: " + line for line in self._message(data).splitlines()]
            yield b"\n".join([*fields, *data_lines, b"\n"])

    def _message(self, data: bytes) -> bytes:
        try:
            message = msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return self._redactor.redact(data.decode(errors="replace")).encode()
        if isinstance(message, dict):
            tool_filter.narrow(message.get("result"), self._allowed)
        return msgspec.json.encode(self._redactor.deep(message))
