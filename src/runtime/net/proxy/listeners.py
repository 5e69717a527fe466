"""Accepts a sandbox's connections, bounds their number, and ends them all together."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from agent_sandbox.runtime.net.proxy.connection import refusal
from agent_sandbox.runtime.net.proxy.streams import BROKEN, Stream, stream_of
from agent_sandbox.runtime.net.proxy.targets import ProxyError

Handler = Callable[[Stream], Awaitable[None]]

MAX_CONNECTIONS = 256  # to the proxy, and as many to the gateway
DESCRIPTORS_PER_SANDBOX = 4 * MAX_CONNECTIONS  # a connection takes up to two of the server's
_RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class Listeners:
    def __init__(self, report: Callable[[ProxyError], None], most: int = MAX_CONNECTIONS) -> None:
        self._most = most
        self._report = report
        self._sockets: list[socket.socket] = []
        self._connections: set[asyncio.Task[None]] = set()
        self._closed = False

    def serve(self, listener: socket.socket, handler: Handler) -> None:
        async def handle(accepted: socket.socket) -> None:
            await _handle(await stream_of(accepted), handler)

        # BBR, some machines' default, would pace loopback with a timer for each few packets.
        with suppress(AttributeError, OSError):  # only Linux has the choice
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
        self._listen(listener, handle, lambda: len(self._connections))

    def serve_protocol(
        self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol]
    ) -> None:
        """The protocol's own server ends these connections.

        They are bounded apart from the others, so that a busy download holds up no model call.
        """
        loop = asyncio.get_running_loop()
        served: list[asyncio.BaseTransport] = []

        async def handle(accepted: socket.socket) -> None:
            transport, _ = await loop.connect_accepted_socket(protocol, accepted)
            served.append(transport)

        def count() -> int:
            served[:] = [transport for transport in served if not transport.is_closing()]
            return len(served)

        self._listen(listener, handle, count)

    async def adopt(self, stream: Stream, handler: Handler) -> None:
        """Count and end a connection that was accepted elsewhere as one of these."""
        if error := self._overload(len(self._connections)):
            await stream.send(refusal(error))
        else:
            await asyncio.wait([self._start(_handle(stream, handler))])

    async def close(self) -> None:
        self._closed = True
        for listener in self._sockets:
            asyncio.get_running_loop().remove_reader(listener.fileno())
            listener.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _listen(
        self,
        listener: socket.socket,
        handle: Callable[[socket.socket], Coroutine[Any, Any, None]],
        count: Callable[[], int],
    ) -> None:
        loop = asyncio.get_running_loop()

        def watch() -> None:
            if not self._closed:
                loop.add_reader(listener.fileno(), accept)

        def accept() -> None:
            try:
                accepted, _ = listener.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError:  # out of descriptors, which trying at once would not mend
                loop.remove_reader(listener.fileno())
                loop.call_later(_RETRY_SECONDS, watch)
                return
            accepted.setblocking(False)
            if error := self._overload(count()):
                with accepted, suppress(OSError):
                    accepted.send(refusal(error))
            else:
                self._start(handle(accepted))

        listener.setblocking(False)
        self._sockets.append(listener)
        watch()

    def _overload(self, connections: int) -> ProxyError | None:
        if connections < self._most:
            return None
        message = f"A sandbox can have at most {self._most} connections open."
        self._report(error := ProxyError(503, message, "too_many_connections"))
        return error

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._connections.add(task)
        task.add_done_callback(self._end)
        return task

    def _end(self, task: asyncio.Task[None]) -> None:
        self._connections.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, BROKEN):
            log.error("A connection to the proxy failed", exc_info=error)


async def _handle(stream: Stream, handler: Handler) -> None:
    async with stream:
        await handler(stream)
