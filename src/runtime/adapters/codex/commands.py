"""The live output of a command that Codex runs."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from agent_sandbox.runtime.adapters.events import CliEvent, ItemDelta, ItemFinished
from agent_sandbox.runtime.domain.content import Command

QUICK_SECONDS = 1
MAX_LIVE_CHARACTERS = 1024 * 1024  # about as much as Codex keeps for the finished item


class RunningCommand:
    """Codex 0.177 sends no deltas for a command's first 150 ms, though the item has that output.

    So a quick command's deltas are held back, and it is streamed whole from its item instead.
    """

    def __init__(
        self, key: str, command: Command, subagent: str | None, emit: Callable[[CliEvent], None]
    ) -> None:
        self.subagent = subagent
        self._key = key
        self._command = command
        self._emit = emit
        self._deltas: list[str] = []
        self._size = 0
        self._live = False
        self._timer = asyncio.get_running_loop().call_later(QUICK_SECONDS, self._go_live)

    def add(self, delta: str) -> None:
        self._size += len(delta)
        if self._size <= MAX_LIVE_CHARACTERS:
            self._deltas.append(delta)
            if self._live:
                self._emit(ItemDelta(self._key, delta))

    def stop(self) -> None:
        self._timer.cancel()

    def leave(self) -> None:
        """The turn is over, and the command goes on in the background."""
        self.stop()
        so_far = replace(self._command, text="".join(self._deltas))
        self._emit(ItemFinished(self._key, so_far, "incomplete", self.subagent))

    def _go_live(self) -> None:
        self._live = True
        if self._deltas:
            self._emit(ItemDelta(self._key, "".join(self._deltas)))
