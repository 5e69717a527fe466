"""From settings to a listening server, and to its orderly end."""

import asyncio
import gc
import logging
import resource
import signal
import socket
from contextlib import AbstractContextManager, nullcontext, suppress

import uvicorn
from msgspec.structs import replace
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from agent_sandbox.runtime.assembly import construct
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.engine import Engine
from agent_sandbox.runtime.net.proxy.listeners import DESCRIPTORS_PER_SANDBOX
from agent_sandbox.server.access import is_loopback
from agent_sandbox.server.app import App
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


async def serve(settings: Settings, host: str, port: int) -> None:
    """Until SIGTERM or SIGINT. Raises `ConfigError`."""
    config = settings.config
    lines = start_logging(settings.http)
    keys = config.secret_key, config.model_key, config.database_url
    lines.conceal([*config.server_secrets, *filter(None, keys)])
    for_sandboxes = config.max_processes * DESCRIPTORS_PER_SANDBOX
    _raise_file_limit(config.max_streams + for_sandboxes + _OTHER_DESCRIPTORS)
    with _listener(host, port, has_tokens=bool(settings.policy.identities)) as listener:
        address, port = listener.getsockname()[:2]
        if not settings.policy.identities:
            config = replace(config, open_port=port)
        async with construct(config) as assembly:
            lines.conceal(assembly.gateway.secrets)
            traffic = Traffic(settings, assembly)
            app = App(effective_document(settings.switches), traffic)
            server = _Server(app, traffic, assembly.engine)
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, server.stop)
            for finding in await at_start(settings, assembly):
                level = logging.INFO if finding.level is Level.OK else logging.WARNING
                log.log(level, "%s: %s", finding.subject, finding.text)
            await assembly.recover()
            if not server.should_exit:
                assembly.run()
            gc.freeze()  # or each full collection would walk the spec and every module
            log.info(
                "Listening on http://%s:%d", f"[{address}]" if ":" in address else address, port
            )
            await server.serve([listener])
    log.info("Stopped")


class _Protocol(HttpToolsProtocol):
    """Puts the connection's transport in each request's state, for `Exchange.has_left`."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.app_state = {"transport": transport}
        super().connection_made(transport)


class _Server(uvicorn.Server):
    def __init__(self, app: App, traffic: Traffic, engine: Engine) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            http=_Protocol,
            ws="websockets-sansio",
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

    def stop(self) -> None:
        self._engine.wind_down()
        self.should_exit = True

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """uvicorn would raise the signal again as it ends, before the runtime has stopped."""
        return nullcontext()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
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
