"""A turn as it goes on inside one CLI process, across its waits for function results."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Iterable, Iterator
from itertools import groupby
from typing import Any

from agent_sandbox.runtime.adapters.events import CliEvent, ItemDelta
from agent_sandbox.runtime.domain.content import FunctionCall, FunctionResult
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.engine.recorder import Recorder


class RunningTurn:
    def __init__(
        self, recorder: Recorder, work: Coroutine[None, None, None], on_failure: Callable[[], None]
    ) -> None:
        """`on_failure` must stop the CLI, which would otherwise work on with nobody listening."""
        self.recorder = recorder
        self.seconds_run = 0.0
        self._on_failure = on_failure
        self._loop = asyncio.get_running_loop()
        self._unrecorded: list[CliEvent] = []
        self._calls: dict[str, asyncio.Future[FunctionResult]] = {}
        self._attention = asyncio.Event()
        self._error: BaseException | None = None
        self._task = asyncio.create_task(work)
        self._task.add_done_callback(self._finished)

    @property
    def running(self) -> bool:
        return not (self._task.done() or self._error)

    def emit(self, event: CliEvent) -> None:
        """Events that come in one turn of the loop share a commit, and none waits longer."""
        if not self._unrecorded:
            self._loop.call_soon(self._record)
        self._unrecorded.append(event)

    async def call_function(self, name: str, arguments: Any) -> FunctionResult:
        call = FunctionCall(f"call_{secrets.token_hex(12)}", name, arguments)
        result = self._calls[call.call_id] = asyncio.Future[FunctionResult]()
        self._record(call)
        self._attention.set()
        return await result

    def deliver(self, results: Iterable[FunctionResult]) -> None:
        for result in results:
            waiting = self._calls.pop(result.call_id, None)
            if waiting and not waiting.done():
                waiting.set_result(result)
        if not self._calls:
            self._attention.clear()

    async def finishes(self) -> bool:
        """Wait until the turn is done (true) or needs function results (false)."""
        await self._attention.wait()
        if self._error:
            raise self._error
        return self._task.done()

    def abandon(self) -> None:
        """Keep what has come, and hear no more."""
        self._record()
        self._fail(TurnFailed("server_error", "The CLI was stopped during the turn."))
        for waiting in self._calls.values():
            waiting.cancel()

    async def ended(self) -> None:
        await asyncio.wait([self._task])

    def _record(self, call: FunctionCall | None = None) -> None:
        events, self._unrecorded = self._unrecorded, []
        if self._error:
            return
        try:
            if events:
                self.recorder.record(_joined(events))
            if call:
                self.recorder.require(call)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if self._error is None:
            self._error = error
            self._task.cancel()
            self._attention.set()
            self._on_failure()

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._record()
        if task.cancelled():
            self.abandon()
        elif error := task.exception():
            self._fail(error)
        self._attention.set()


def _joined(events: Iterable[CliEvent]) -> Iterator[CliEvent]:
    """Make one delta of neighbours that belong to the same item."""
    for key, run in groupby(events, lambda e: e.key if isinstance(e, ItemDelta) else None):
        if key is None:
            yield from run
        else:
            yield ItemDelta(key, "".join(e.text for e in run if isinstance(e, ItemDelta)))
