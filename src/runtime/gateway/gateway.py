"""The loopback listener through which the CLIs reach models and MCP servers."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import Any, Self

from aiohttp import web

from agent_sandbox.runtime.agents import FunctionTool
from agent_sandbox.runtime.config import MIB, Config
from agent_sandbox.runtime.content import FunctionResult
from agent_sandbox.runtime.errors import TurnFailed
from agent_sandbox.runtime.gateway import failures, functions, mcp
from agent_sandbox.runtime.gateway.models import CHAT, RESPONSES, SEARCH, ModelEndpoint, Models
from agent_sandbox.runtime.gateway.outbound import Outbound
from agent_sandbox.runtime.gateway.passes import Pass
from agent_sandbox.runtime.redaction import Redactor

# A model call carries the whole conversation, with its images.
MAX_REQUEST_BYTES = 256 * MIB

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, config: Config) -> None:
        self._outbound = Outbound(config.environ)
        self._models = _models(config, self._outbound)
        self._passes: dict[str, tuple[Pass, set[asyncio.Transport]]] = {}
        self._origin = ""
        self._exits = AsyncExitStack()
        self.route_names = self._models.names
        self.secrets = [key for key in {*self._models.keys, config.model_key} if key]
        self._redactor = Redactor(self.secrets)

    async def __aenter__(self) -> Self:
        await self._exits.enter_async_context(self._outbound)
        server = web.Server(self._handle, access_log=None, handler_cancellation=True, logger=log)
        runner = web.ServerRunner(server, shutdown_timeout=1)
        await runner.setup()
        self._exits.push_async_callback(runner.cleanup)
        listener = socket.create_server(("127.0.0.1", 0))
        self._origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        await web.SockSite(runner, listener).start()
        return self

    async def __aexit__(self, *_: object) -> None:
        for pass_, _calls in list(self._passes.values()):
            self.revoke(pass_)
        await self._exits.aclose()

    def admit(
        self,
        *,
        model: str | None,
        functions: Sequence[FunctionTool],
        call_function: Callable[[str, Any], Awaitable[FunctionResult]],
    ) -> Pass:
        """Raises `TurnFailed` if no model call could succeed."""
        model, context_window = self._models.resolve(model)
        pass_ = Pass(
            # Redaction holds back the end of a delta if it could begin this, as few do with "_".
            token=f"_{secrets.token_hex(24)}",
            origin=self._origin,
            model=model,
            context_window=context_window,
            functions=functions,
            call_function=call_function,
            redactor=self._redactor,
        )
        self._passes[pass_.token] = (pass_, set())
        return pass_

    def revoke(self, pass_: Pass) -> None:
        """End the token, and the calls that are using it. Safe to call twice."""
        _, calls = self._passes.pop(pass_.token, (pass_, set()))
        for transport in list(calls):
            transport.abort()  # which cancels the handler, and with it the call upstream

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        admitted = self._passes.get(
            request.headers.get("Authorization", "").removeprefix("Bearer ")
        )
        if admitted is None or (transport := request.transport) is None:
            return failures.refusal(401, "invalid_token", "The gateway does not know this token.")
        pass_, calls = admitted
        calls.add(transport)
        try:
            return await self._dispatch(request.clone(client_max_size=MAX_REQUEST_BYTES), pass_)
        finally:
            calls.discard(transport)

    async def _dispatch(self, request: web.BaseRequest, pass_: Pass) -> web.StreamResponse:
        match request.method, request.rel_url.parts[1:]:
            case "POST", ("v1", "responses"):
                return await self._call_model(request, pass_, RESPONSES)
            case "POST", ("v1", "chat", "completions"):
                return await self._call_model(request, pass_, CHAT)
            case "POST", ("v1", "alpha", "search") if pass_.may_search:
                return await self._call_model(request, pass_, SEARCH)
            case "POST" | "GET" | "DELETE", ("mcp", label) if label in pass_.mcp:
                return await mcp.forward(request, pass_, label, self._outbound)
            case _, ("functions",):
                return await functions.serve(request, pass_)
        return failures.refusal(404, "not_found", "This token does not open that path.")

    async def _call_model(
        self, request: web.BaseRequest, pass_: Pass, protocol: str
    ) -> web.StreamResponse:
        try:
            return await self._models.call(request, pass_, protocol)
        except TurnFailed as error:
            pass_.failure = error.failure
            return failures.final(error.failure)


def _models(config: Config, outbound: Outbound) -> Models:
    if config.bridge is None:
        return ModelEndpoint(config, outbound)
    # Imported late, so that a server with no bridge does not load Jinja.
    from agent_sandbox.runtime.gateway.bridge.bridge import Bridge

    return Bridge(config.bridge, config, outbound)
