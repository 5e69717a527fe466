"""Copies frames between an executor and its session's CLI, which encrypt them end to end."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Protocol

from aiohttp import ClientWebSocketResponse, WSMsgType, web


class Channel(Protocol):
    """An open WebSocket that carries binary frames."""

    def __aiter__(self) -> AsyncIterator[bytes]: ...

    async def send(self, frame: bytes) -> None:
        """Waits while the peer is behind, and drops the frame if the peer has left."""


class AiohttpChannel:
    def __init__(self, socket: web.WebSocketResponse | ClientWebSocketResponse) -> None:
        self._socket = socket

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for message in self._socket:
            if message.type is WSMsgType.BINARY:
                yield message.data

    async def send(self, frame: bytes) -> None:
        with suppress(ConnectionError):
            await self._socket.send_bytes(frame)


class Relay:
    """Lasts as long as one socket toward an executor. A new CLI ends the one before it."""

    def __init__(self, executor: Channel) -> None:
        self._executor = executor
        self._cli: Channel | None = None
        self._from_cli: asyncio.Task[None] | None = None
        self._from_executor = asyncio.create_task(self._copy_from_executor())

    def close(self) -> None:
        self._from_executor.cancel()

    async def closed(self) -> None:
        await _first_to_end(self._from_executor)

    async def serve_cli(self, cli: Channel) -> None:
        """Returns when either side has left. By the close, Codex learns to connect again."""
        if self._from_cli:
            self._from_cli.cancel()
        self._cli = cli
        copying = self._from_cli = asyncio.create_task(self._copy_from_cli(cli))
        try:
            await _first_to_end(copying, self._from_executor)
        finally:
            copying.cancel()
            if self._cli is cli:
                self._cli = None

    async def _copy_from_executor(self) -> None:
        async for frame in self._executor:
            if self._cli:
                await self._cli.send(frame)

    async def _copy_from_cli(self, cli: Channel) -> None:
        async for frame in cli:
            await self._executor.send(frame)


async def _first_to_end(*tasks: asyncio.Task[None]) -> None:
    ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in ended:
        if not task.cancelled():
            task.result()
