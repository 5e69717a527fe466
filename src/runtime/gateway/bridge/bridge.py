"""Sends each model call down the route that it names."""

import logging
import time
from pathlib import Path

import aiohttp
import msgspec
from aiohttp import web

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError, TurnFailed
from agent_sandbox.runtime.gateway import models, streams
from agent_sandbox.runtime.gateway.bridge import checks, requests, routes
from agent_sandbox.runtime.gateway.bridge.chat import Json
from agent_sandbox.runtime.gateway.bridge.config import Mistake
from agent_sandbox.runtime.gateway.bridge.exchange import Exchange, explain, log
from agent_sandbox.runtime.gateway.bridge.routes import Route
from agent_sandbox.runtime.gateway.bridge.toolbox import Toolbox
from agent_sandbox.runtime.gateway.bridge.writers import ChatWriter, ResponsesWriter
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.net.outbound import Outbound


class Bridge:
    """No call goes anywhere but to a route, so a mistyped name cannot send a prompt elsewhere."""

    def __init__(self, path: Path, config: Config, outbound: Outbound) -> None:
        if config.cli_login:
            raise ConfigError("Set either ABX_AGENTS_BRIDGE or ABX_AGENTS_CLI_LOGIN, not both.")
        self._routes, level = routes.load(path, config.environ)
        self._config = config
        self._outbound = outbound
        self.names = list(self._routes)
        self.keys = [key for r in self._routes.values() for key in models.keys_of(r.url, r.api_key)]
        log.setLevel(level)
        for route in self._routes.values():
            if route.config.api_key_env in config.passthrough_env:
                problem = "ABX_AGENTS_PASSTHROUGH_ENV would hand this variable to the agents."
                raise Mistake(f"{route.key}.api_key_env", problem).in_file(path)
            try:
                warnings = list(checks.warnings(route))
            except Mistake as mistake:  # real calls may fare better than the sample
                warnings = [str(mistake)]
            for warning in warnings:
                log.warning("%s", warning)

    def resolve(self, model: str | None) -> tuple[str, int | None]:
        route = self._routes.get(model or self.names[0])
        if route is None:
            asked = "the server's OPENAI_MODEL" if model == self._config.model else "this model"
            raise TurnFailed(
                "resource_not_found",
                f"The bridge has no route for {asked}. Its routes are: {', '.join(self.names)}.",
            )
        return route.name, route.config.context_window

    async def call(
        self, request: web.BaseRequest, grant: Grant, protocol: str
    ) -> web.StreamResponse:
        try:
            asked = msgspec.json.decode(await models.body_for_model(request, grant), type=Json)
            # Codex picks models of its own for some sub-agents. Those stay on the session's route.
            route = self._routes.get(asked["model"]) or self._routes[grant.model or ""]
            call = _Call(route, request, grant, protocol, asked, self._outbound)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise TurnFailed("invalid_request", "The model call is malformed.") from None
        retries = route.config.max_retries
        try:
            return await models.retrying(
                call.attempt,
                route.who,
                self._config.model_retries if retries is None else retries,
                route.retry_delay,
            )
        except (Mistake, streams.Oversized) as error:
            raise explain(error, route, grant.redactor) from None


class _Call:
    """One call of a CLI's, in the form that its route needs."""

    def __init__(
        self,
        route: Route,
        request: web.BaseRequest,
        grant: Grant,
        protocol: str,
        asked: Json,
        outbound: Outbound,
    ) -> None:
        self._route, self._request, self._grant = route, request, grant
        self._outbound = outbound
        self._streams = bool(asked.get("stream"))
        self._url = route.url
        self._writer: ChatWriter | ResponsesWriter | None = None  # none passes it through
        limit = "max_tokens"
        if protocol == models.SEARCH:
            if not route.speaks_responses:
                advice = "Remove the web_search tool, or use a route to a /responses endpoint."
                raise TurnFailed("invalid_request", f"{route.who} cannot search the web. {advice}")
        elif protocol == models.CHAT:
            self._writer = ChatWriter(route.name)
            if route.template:
                asked = requests.with_plain_text(asked)
        elif route.speaks_responses:
            limit = "max_output_tokens"
        else:
            toolbox = Toolbox()
            asked = requests.from_responses(asked, toolbox)
            self._writer = ResponsesWriter(route.name, toolbox)
        if route.speaks_responses and protocol != models.RESPONSES:
            beside = route.url.path.removesuffix(models.RESPONSES) + protocol
            self._url = route.url.with_path(beside, keep_query=True)
        route.extras.restore(grant.token, asked)
        self._fields = asked | {"model": route.model}
        if route.config.max_tokens and protocol != models.SEARCH:
            self._fields[limit] = route.config.max_tokens

    async def attempt(self) -> web.StreamResponse:
        route, started = self._route, time.monotonic()
        method, body = "POST", msgspec.json.encode(self._fields)
        if route.template:
            method = route.config.request_template[0].method
            body = route.template.render({"tools": [], "stream": False} | self._fields)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s is sent: %s", route.name, self._grant.redactor.redact(body.decode()))
        headers = models.headers_for_model(self._request) if route.speaks_responses else {}
        headers |= {"content-type": "application/json"} | models.bearer(route.api_key)

        outcome = "no answer"
        try:
            async with await self._outbound.send(
                method, self._url, headers, body, timeout=route.timeout
            ) as answer:
                outcome = f"HTTP {answer.status}"
                return await self._reply(answer)
        finally:
            # The query is left out, since some relays take their key there.
            where, elapsed = self._url.with_query(None), time.monotonic() - started
            log.info("%s: %s %s: %s in %.2f s", route.name, method, where, outcome, elapsed)

    async def _reply(self, answer: aiohttp.ClientResponse) -> web.StreamResponse:
        exchange = Exchange(self._route, answer, self._grant)
        if self._writer is None:
            await exchange.require_success()
            return await models.pass_on(answer, self._request, self._grant, self._route.who)
        if isinstance(self._writer, ChatWriter) and not self._streams:
            return web.json_response(self._writer.whole(await exchange.whole()))
        return await exchange.stream(self._request, self._writer)
