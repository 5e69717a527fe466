"""Byte streams between a sandbox and a host, and what the proxy does with two at once."""

import asyncio
import socket
import ssl
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteStream
from anyio.streams.tls import TLSStream

from agent_sandbox.runtime.domain.config import MIB
from agent_sandbox.runtime.net.proxy.sockets import CAN_SPLICE, Socket

Stream = BufferedByteStream

_BULK_BYTES = 32 * 1024

BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream)


async def stream_of(connected: socket.socket) -> Stream:
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Stream(Socket(connected))


async def secured(stream: ByteStream, context: ssl.SSLContext, host: str | None = None) -> Stream:
    """With a host, as its client. HTTP has its own framing, so no closing alert is demanded."""
    wrap = TLSStream.wrap(stream, hostname=host, ssl_context=context, standard_compatible=False)
    return Stream(await wrap)


async def read(stream: Stream) -> bytes:
    """Empty at the end."""
    try:
        return await stream.receive(MIB)
    except anyio.EndOfStream:
        return b""


async def peek(stream: Stream) -> None:
    """Wait until the stream has ended, or has something in its `buffer`."""
    if not stream.buffer:
        stream.feed_data(await read(stream))


@asynccontextmanager
async def running(*jobs: Coroutine[Any, Any, None]) -> AsyncIterator[list[asyncio.Task[None]]]:
    """Tasks that end with the block. Unlike in a task group, one's failure leaves the others."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def until_either_speaks(one: Stream, other: Stream) -> bool:
    """Wait for bytes or the end on either stream. True if the other one is still silent."""
    async with running(peek(one), peek(other)) as tasks:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return not tasks[1].done()


async def tunnel(client: Stream, host: Stream) -> None:
    """Copy both ways, until both have ended or one breaks."""
    async with running(_copy(client, host), _copy(host, client)) as tasks:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)


async def pass_on(source: Stream, sink: Stream, most: int = sys.maxsize) -> int:
    """Until the source ends, or `most` bytes have gone. Gives how many have."""
    ours, theirs = source.receive_stream, sink.receive_stream
    passed = step = 0
    with suppress(anyio.EndOfStream):
        while passed < most:
            is_bulk = CAN_SPLICE and step >= _BULK_BYTES and not source.buffer
            if is_bulk and isinstance(ours, Socket) and isinstance(theirs, Socket):
                step = await ours.splice_to(theirs, most - passed)
            else:
                await sink.send(data := await source.receive(min(most - passed, MIB)))
                step = len(data)
            passed += step
    return passed


async def _copy(source: Stream, sink: Stream) -> None:
    await pass_on(source, sink)
    await sink.send_eof()  # TLS has no half-close, and raises, which ends the tunnel


async def hang_up(stream: Stream) -> None:
    """Read on for a moment: closing over unread bytes would reset what was just sent."""
    with suppress(*BROKEN):
        async with asyncio.timeout(1):
            while await read(stream):
                pass
