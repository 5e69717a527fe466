"""A TCP connection with no buffer of its own, so that the kernel can move bytes between two."""

import asyncio
import fcntl
import os
import socket
from contextlib import suppress

import anyio
from anyio.abc import SocketStream

from agent_sandbox.runtime.domain.config import MIB

CAN_SPLICE = hasattr(os, "splice")
_READ_BYTES = 256 * 1024
_SPLICE_BYTES = 4 * MIB  # at a time, which holds the event loop for under a millisecond


class Socket(SocketStream):
    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        self._socket = connected

    @property
    def _raw_socket(self) -> socket.socket:
        return self._socket

    async def receive(self, max_bytes: int = _READ_BYTES) -> bytes:
        await asyncio.sleep(0)  # or a fast sender would keep the event loop to itself
        while True:
            with suppress(BlockingIOError):
                if data := self._socket.recv(min(max_bytes, _READ_BYTES)):
                    return data
                raise anyio.EndOfStream
            await anyio.wait_readable(self._socket)

    async def send(self, item: bytes) -> None:
        rest = memoryview(item)
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self._socket)

    async def send_eof(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    async def aclose(self) -> None:
        if self._socket.fileno() >= 0:
            anyio.notify_closing(self._socket)
            self._socket.close()

    async def splice_to(self, sink: "Socket", most: int) -> int:
        """Pass on what has come, without copying it. Gives how much, which is 0 at the end."""
        while True:
            await anyio.wait_readable(self._socket)
            with suppress(BlockingIOError):
                taken, unsent = _splice(self._socket, sink._socket, min(most, _SPLICE_BYTES))
                break
        await sink.send(unsent)
        return taken


def _splice(source: socket.socket, sink: socket.socket, most: int) -> tuple[int, bytes]:
    """How much was taken, and that part of it for which the sink had no room.

    The pipe lasts only for this call, so a waiting connection holds no descriptor for one.
    """
    outlet, inlet = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    taken = held = 0
    try:
        with suppress(PermissionError):  # the user's pipes are at their limit
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, MIB)
        while taken < most and (held := os.splice(source.fileno(), inlet, most - taken)):
            taken += held
            while held:
                held -= os.splice(outlet, sink.fileno(), held)
        return taken, b""
    except BlockingIOError:
        if not taken:
            raise
        return taken, os.read(outlet, held) if held else b""
    finally:
        os.close(outlet)
        os.close(inlet)
