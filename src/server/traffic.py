"""What all requests share: the log, the metrics, the limits on streams and bytes, and the end."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect

from agent_sandbox.handlers.call import Json
from agent_sandbox.runtime.assembly import Assembly
from agent_sandbox.runtime.domain.errors import Overloaded
from agent_sandbox.runtime.domain.trace_context import TraceContext, caller_trace
from agent_sandbox.runtime.store.store import StorageError
from agent_sandbox.runtime.tracing import exporter_names
from agent_sandbox.server.access import Gate, refuse_web_pages
from agent_sandbox.server.budget import Budget
from agent_sandbox.server.draining import waits_for_new_turn
from agent_sandbox.server.errors import HttpError, let_go, shutting_down
from agent_sandbox.server.exchange import DisconnectWatch, Exchange
from agent_sandbox.server.logs import request_id
from agent_sandbox.server.metrics import Metrics
from agent_sandbox.server.policy import Identity
from agent_sandbox.server.settings import Settings

log = logging.getLogger("agent_sandbox.request")

GRACE_SECONDS = 1
_LOOK_SECONDS = 0.02
_CLIENT_LEFT = 499  # as nginx logs it


class Traffic:
    def __init__(self, settings: Settings, assembly: Assembly) -> None:
        self.settings = settings
        self.assembly = assembly
        self.runtime = assembly.runtime
        self.cluster = assembly.store.cluster
        self.admissions = assembly.admissions
        self.synced = assembly.store.synced
        self.budget = Budget(settings.http.max_bytes_in_flight)
        self.metrics = Metrics(
            assembly.engine, assembly.runtime.webhooks, assembly.proxy, lambda: self._streams
        )
        self.metrics.gauge(
            "abx_bytes_in_flight", "Held by requests and answers.", lambda: self.budget.used
        )
        self.is_draining = False
        self._is_traced = bool(exporter_names(settings.config.environ))
        self._streams = 0
        self._socket_responses = 0
        self._watches: set[DisconnectWatch] = set()

    async def conduct(
        self, exchange: Exchange, gate: Gate, answer: Callable[[Exchange], Awaitable[None]]
    ) -> None:
        """Find out who calls, answer or refuse, and leave a record."""
        request_id.set(exchange.id)
        if self._is_traced:
            caller_trace.set(TraceContext.of(exchange.headers))
        try:
            if not self.settings.policy.identities:
                refuse_web_pages(exchange.headers)
            exchange.identity = await self._identify(exchange, gate)
            await answer(exchange)
        except ClientDisconnect:
            pass
        except Exception as error:
            await exchange.refuse(HttpError.of(error))
            let_go(error)
        finally:
            self._record(exchange, gate, time.perf_counter() - exchange.started)

    async def _identify(self, exchange: Exchange, gate: Gate) -> Identity:
        if not (gate.takes_ticket and exchange.is_upgrade):
            return gate.identify(exchange.headers)
        ticket = dict(parse_qsl(exchange.scope["query_string"].decode("latin-1"))).get("ticket", "")
        return gate.identify_executor(await self.runtime.executors.bearer_of(ticket))

    def _record(self, exchange: Exchange, gate: Gate, seconds: float) -> None:
        status = exchange.status or _CLIENT_LEFT
        method = exchange.scope.get("method", "GET")
        self.metrics.count_request(gate.endpoint, status, seconds)
        gate.audit(exchange.identity, status, exchange.error_code)
        # Polling and health probes would drown the rest.
        level = logging.DEBUG if method == "GET" and status == 200 else logging.INFO
        if log.isEnabledFor(level):
            fields = {
                "status": status,
                "code": exchange.error_code,
                "identity": exchange.identity.id,
                "ms": round(seconds * 1000, 1),
            }
            log.log(level, "%s %.200s", method, exchange.scope["path"], extra={"fields": fields})

    def watch(self, exchange: Exchange) -> DisconnectWatch:
        return DisconnectWatch(exchange, self._watches)

    @contextmanager
    def stream_slot(self) -> Iterator[None]:
        limit = self.runtime.config.max_streams
        if self._streams >= limit:
            message = f"The server already has {limit} streams open (ABX_AGENTS_MAX_STREAMS)."
            raise Overloaded("agents.too_many_streams", message)
        self._streams += 1
        try:
            yield
        finally:
            self._streams -= 1

    @contextmanager
    def responding(self) -> Iterator[None]:
        """Encloses a response on a socket."""
        self._socket_responses += 1
        try:
            yield
        finally:
            self._socket_responses -= 1

    def check_can_run(self, endpoint: str, body: Json) -> None:
        if self.is_draining and waits_for_new_turn(endpoint, body):
            raise shutting_down()

    async def finish(self) -> None:
        """Give the last turns' ends a moment to reach their readers and webhook receivers."""
        with suppress(TimeoutError, StorageError):
            async with asyncio.timeout(GRACE_SECONDS):
                webhooks = self.runtime.webhooks
                while self._watches or self._socket_responses or await webhooks.pending():
                    await asyncio.sleep(_LOOK_SECONDS)

    def close(self) -> None:
        """End the streams now, and give the other requests a moment."""
        for watch in self._watches:
            watch.interrupt(0 if watch.exchange.status else GRACE_SECONDS)
