"""Copies frames between an executor and its session's CLI, which encrypt them end to end."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Literal, Protocol

Side = Literal["executor", "cli"]


class Channel(Protocol):
    """An open WebSocket that carries binary frames."""

    def __aiter__(self) -> AsyncIterator[bytes]: ...

    async def send(self, frame: bytes) -> None:
        """Waits while the peer is behind, and drops the frame if the peer has left."""


class Relay:
    """Each side has one channel at most. A new one ends the one before it."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        """`on_change` is called when an executor connects or leaves."""
        self._on_change = on_change
        self._channels: dict[Side, Channel] = {}
        self._copying: dict[Side, asyncio.Task[None]] = {}

    @property
    def connected(self) -> bool:
        return "executor" in self._channels

    async def serve(self, side: Side, channel: Channel) -> None:
        """Returns when the peer has left, or when the caller is to close the channel."""
        if side == "cli" and not self.connected:
            return
        self.drop(side)
        self._channels[side] = channel
        copying = self._copying[side] = asyncio.create_task(self._copy(side, channel))
        if side == "executor":
            self._on_change()
        try:
            await asyncio.wait([copying])
        finally:
            if self._copying.get(side) is copying:
                self.drop(side)
        if not copying.cancelled():
            copying.result()

    def drop(self, side: Side) -> None:
        if self._channels.pop(side, None) is None:
            return
        self._copying.pop(side).cancel()
        if side == "executor":
            self.drop("cli")  # which is how Codex learns that it must connect again
            self._on_change()

    async def _copy(self, side: Side, source: Channel) -> None:
        async for frame in source:
            if target := self._channels.get("cli" if side == "executor" else "executor"):
                await target.send(frame)
