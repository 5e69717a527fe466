"""From settings to a listening server, and to its orderly end."""

import asyncio
import gc
import logging
import resource
import signal
import socket
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any, cast

import uvicorn
from msgspec.structs import replace

from agent_sandbox.runtime.assembly import construct
from agent_sandbox.runtime.disk.syncing import sync
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.engine import Engine
from agent_sandbox.runtime.net.proxy.listeners import DESCRIPTORS_PER_SANDBOX
from agent_sandbox.runtime.tracing import collector_secrets
from agent_sandbox.server.access import is_loopback
from agent_sandbox.server.address import announced
from agent_sandbox.server.app import App
from agent_sandbox.server.connections import HttpConnection, SocketConnection
from agent_sandbox.server.document import effective_document
from agent_sandbox.server.exchange import LOCAL_MARK
from agent_sandbox.server.findings import Level, at_start
from agent_sandbox.server.logs import start_logging
from agent_sandbox.server.settings import Settings
from agent_sandbox.server.traffic import GRACE_SECONDS, Traffic

log = logging.getLogger("agent_sandbox.start")

# Longer than the SDKs and common proxies keep a connection, so that it is they who close it.
_IDLE_CONNECTION_SECONDS = 75
_OTHER_DESCRIPTORS = 4096
_TICKS_PER_SECOND = 10  # uvicorn's
# The loop waits this long for a computing thread after each system call. Python's own is 5 ms.
_SWITCH_SECONDS = 0.001


async def serve(settings: Settings, host: str, port: int) -> None:
    """Until SIGTERM or SIGINT. Raises `ConfigError`."""
    config = settings.config
    lines = start_logging(settings.http)
    keys = config.secret_key, config.model_key, config.database_url
    lines.conceal([*config.server_secrets, *filter(None, keys), *collector_secrets(config.environ)])
    sys.setswitchinterval(_SWITCH_SECONDS)
    for_sandboxes = config.max_processes * DESCRIPTORS_PER_SANDBOX
    _raise_file_limit(config.max_streams + for_sandboxes + _OTHER_DESCRIPTORS)
    with _listener(host, port, has_tokens=bool(settings.policy.identities)) as listener:
        address, port = listener.getsockname()[:2]
        if not settings.policy.identities:
            config = replace(config, open_port=port)
        async with construct(config) as assembly:
            lines.conceal(assembly.gateway.secrets)
            for directory in (config.state_dir, config.state_dir.parent):
                sync(directory)  # the parts that a first start has made
            traffic = Traffic(settings, assembly)
            app = App(effective_document(settings.switches), traffic)
            server = _Server(app, traffic, assembly.engine)
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, server.stop)
            for finding in await at_start(settings, assembly):
                level = logging.INFO if finding.level is Level.OK else logging.WARNING
                log.log(level, "%s: %s", finding.subject, finding.text)
            await assembly.settle()
            if not traffic.is_draining:
                assembly.run()
            gc.freeze()  # or each full collection would walk the spec and every module
            with announced(config.state_dir, listener):
                log.info(
                    "Listening on http://%s:%d", f"[{address}]" if ":" in address else address, port
                )
                await server.serve([listener])
    log.info("Stopped")


class _Server(uvicorn.Server):
    def __init__(self, app: App, traffic: Traffic, engine: Engine) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            http=HttpConnection,
            ws=cast(Any, partial(SocketConnection, traffic.budget)),
            # It would run on the loop, and let a few bytes unpack to many times the budget.
            ws_per_message_deflate=False,
            ws_max_size=traffic.settings.http.max_request_bytes,
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            # Here, it is also on what uvicorn answers by itself, such as a 400 for broken HTTP.
            headers=list(LOCAL_MARK.items()),
            timeout_keep_alive=_IDLE_CONNECTION_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS + 1,
        )
        super().__init__(config)
        self._traffic = traffic
        self._engine = engine
        self._draining: asyncio.Task[None] | None = None
        self._refusals = 0  # the budget's, at the last look for stalls

    def stop(self) -> None:
        """The first call lets running turns end. The second does not wait for them."""
        if self._draining:
            self.should_exit = True
        else:
            self._traffic.is_draining = True
            self._engine.wind_down()
            self._draining = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        seconds = self._traffic.settings.http.drain_timeout
        log.info("Stopping when running turns have ended, in %g s at most", seconds)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._engine.drain()
                    await self._traffic.runtime.environments.drain()
                    await self._traffic.runtime.responses.drain()
                    await self._traffic.finish()
        finally:
            self.should_exit = True

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_SECOND == 0:
            self._close_stalled()
        return await super().on_tick(counter)

    def _close_stalled(self) -> None:
        budget, seconds = self._traffic.budget, self._traffic.settings.http.stall_timeout
        needs_room, self._refusals = budget.refusals > self._refusals, budget.refusals
        for connection in list(self.server_state.connections):
            if isinstance(connection, HttpConnection | SocketConnection):
                connection.close_if_stalled(seconds, needs_room=needs_room)

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """uvicorn would raise the signal again as it ends, before the runtime has stopped."""
        return nullcontext()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._draining:
            self._draining.cancel()
        self._traffic.close()
        asyncio.get_running_loop().call_later(GRACE_SECONDS, self._drop_stalled_readers)
        await super().shutdown(sockets)

    def _drop_stalled_readers(self) -> None:
        """They would never take the end of their answer."""
        for connection in list(self.server_state.connections):
            if connection.transport.get_write_buffer_size():
                connection.transport.abort()


def _listener(host: str, port: int, *, has_tokens: bool) -> socket.socket:
    if not has_tokens and not is_loopback(host):
        raise ConfigError(
            f"Whoever reaches this server can run commands, so it will not listen on {host!r} "
            "with no token. Set ABX_SERVER_TOKEN, or give a policy with tokens."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None


def _raise_file_limit(needed: int) -> None:
    """Each stream is a descriptor, and the usual soft limit of 1,024 is below our own."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(needed, hard)), hard))
