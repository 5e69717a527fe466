"""The loopback listener through which the CLIs reach models and MCP servers."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from typing import Any, Self

from aiohttp import web

from agent_sandbox.runtime.domain.budgets import Payer
from agent_sandbox.runtime.domain.config import MIB, Config
from agent_sandbox.runtime.domain.content import FunctionResult
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.executors.executors import Executors
from agent_sandbox.runtime.gateway import (
    approvals,
    executors,
    failures,
    functions,
    jsonrpc,
    mcp,
    tool_server,
)
from agent_sandbox.runtime.gateway.grants import Grant, Needs, ReadMcp
from agent_sandbox.runtime.gateway.metering import Meter
from agent_sandbox.runtime.gateway.models import ModelEndpoint, Models
from agent_sandbox.runtime.gateway.protocols import CHAT, RESPONSES, SEARCH
from agent_sandbox.runtime.net.outbound import Outbound
from agent_sandbox.runtime.net.proxy.proxy import Network
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.vaults import McpUpstream

# A model call carries the whole conversation, with its images.
MAX_REQUEST_BYTES = 256 * MIB

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, config: Config, executors: Executors) -> None:
        self.executors = executors
        self._outbound = Outbound(config.environ)
        self.models = _models(config, self._outbound)
        self.meter = Meter(self.models)
        self._grants: dict[str, tuple[Grant, set[asyncio.Transport]]] = {}
        self._exits = AsyncExitStack()
        self.secrets = [key for key in {*self.models.keys, config.model_key} if key]
        self._redactor = Redactor(self.secrets)

    async def __aenter__(self) -> Self:
        await self._exits.enter_async_context(self._outbound)
        self._server = web.Server(
            self._handle, access_log=None, handler_cancellation=True, logger=log
        )
        runner = web.ServerRunner(self._server, shutdown_timeout=1)
        await runner.setup()
        self._exits.push_async_callback(runner.cleanup)
        return self

    async def __aexit__(self, *_: object) -> None:
        for grant, _calls in list(self._grants.values()):
            self.revoke(grant)
        await self._exits.aclose()

    async def admit(
        self,
        *,
        model: str | None,
        payer: Payer,
        needs: Needs,
        mcp: Mapping[str, McpUpstream],
        read_mcp: ReadMcp,
        network: Network,
        call_function: Callable[[str, Any], Awaitable[FunctionResult]],
        executor: str | None = None,
    ) -> Grant:
        """Raises `TurnFailed` if no model call could succeed."""
        route, model, context_window, short_prompt = await self.models.resolve(model)
        grant = Grant(
            # Redaction holds back the end of a delta if it could begin this, as few do with "_".
            token=f"_{secrets.token_hex(24)}",
            origin=f"http://127.0.0.1:{network.add_service(self._server)}",
            route=route,
            model=model,
            context_window=context_window,
            short_prompt=short_prompt,
            payer=payer,
            needs=needs,
            mcp=mcp,
            executor=executor,
            read_mcp=read_mcp,
            call_function=call_function,
            redactor=self._redactor,
        )
        self._grants[grant.token] = (grant, set())
        return grant

    def renew(self, grant: Grant, mcp: Mapping[str, McpUpstream], redactor: Redactor) -> None:
        """Give a grant the secrets as they are at the start of a turn."""
        grant.mcp, grant.redactor, grant.failure = mcp, redactor, None

    def revoke(self, grant: Grant) -> None:
        """End the token, and the calls that are using it. Safe to call twice."""
        _, calls = self._grants.pop(grant.token, (grant, set()))
        for transport in list(calls):
            transport.abort()  # which cancels the handler, and with it the call upstream

    async def call_tool(
        self, grant: Grant, label: str, name: str, arguments: Any
    ) -> jsonrpc.Message:
        """Make an approved MCP call, with no CLI."""
        return await approvals.call_alone(grant, label, name, arguments, self._outbound)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if is_channel := request.path == executors.CHANNEL_PATH:
            token = request.query.get("token", "")  # Codex sends no header with an upgrade
        admitted = self._grants.get(token)
        if admitted is None or (transport := request.transport) is None:
            return failures.refusal(401, "invalid_token", "The gateway does not know this token.")
        grant, calls = admitted
        if is_channel and grant.executor:
            # It outlasts the token, so that a CLI which is stopping can end its commands.
            return await executors.relay(request, self.executors, grant.executor)
        calls.add(transport)
        try:
            return await self._dispatch(request.clone(client_max_size=MAX_REQUEST_BYTES), grant)
        finally:
            calls.discard(transport)

    async def _dispatch(self, request: web.BaseRequest, grant: Grant) -> web.StreamResponse:
        match request.method, request.rel_url.parts[1:]:
            case "POST", ("v1", "responses"):
                return await self._call_model(request, grant, RESPONSES)
            case "POST", ("v1", "chat", "completions"):
                return await self._call_model(request, grant, CHAT)
            case "POST", ("v1", "alpha", "search") if grant.needs.may_search:
                return await self._call_model(request, grant, SEARCH)
            case "POST", ("mcp", label) if label in grant.gates and grant.gates[label].stops(
                message := await jsonrpc.read(request)
            ):
                return await approvals.serve(request, message, grant, label, self._outbound)
            case "POST" | "GET" | "DELETE", ("mcp", label) if label in grant.mcp:
                return await mcp.forward(request, grant, label, self._outbound)
            case _, ("mcp", label) if label in grant.stdio:
                return await grant.stdio[label].serve(request)
            case _, ("mcp", label) if builtin := grant.builtin.get(label):
                return await tool_server.serve(request, label, builtin.functions, builtin.call)
            case _, ("functions",):
                return await functions.serve(request, grant)
            case "POST", ("executor", "cloud", "environment", id, "connect") if (
                id == grant.executor
            ):
                return await executors.introduce(request, grant, self.executors, id)
        return failures.refusal(404, "not_found", "This token does not open that path.")

    async def _call_model(
        self, request: web.BaseRequest, grant: Grant, protocol: str
    ) -> web.StreamResponse:
        try:
            if (watch := grant.calls.watch) and protocol != SEARCH:
                with watch(await request.read()):
                    return await self.meter.call(request, grant, protocol)
            return await self.meter.call(request, grant, protocol)
        except TurnFailed as error:
            grant.failure = error.failure
            return failures.final(error.failure, protocol)


def _models(config: Config, outbound: Outbound) -> Models:
    if config.bridge is None:
        return ModelEndpoint(config, outbound)
    # Imported late, so that a server with no bridge does not load Jinja.
    from agent_sandbox.runtime.gateway.bridge.bridge import Bridge

    return Bridge(config.bridge, config, outbound)
