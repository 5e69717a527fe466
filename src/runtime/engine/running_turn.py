"""A turn as it goes on inside one CLI process, across its waits for function results."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Iterable, Iterator
from functools import partial
from typing import Any

from agent_sandbox.runtime.adapters.events import ItemDelta
from agent_sandbox.runtime.domain.content import FunctionCall, FunctionResult
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.engine.recorder import Recordable, Recorder
from agent_sandbox.runtime.engine.transaction import SessionStore
from agent_sandbox.runtime.engine.watcher import Watcher
from agent_sandbox.runtime.pacing.slices import SLICE, slices

LINGER_SECONDS = 0.01
"""How long an event may wait to share a commit, as with the turn's end. A call never waits, and
text only if other text was written less than this long ago."""

_SHORT_TEXT = 4096  # characters, too few to be worth a pause


class RunningTurn:
    def __init__(
        self,
        sessions: SessionStore,
        recorder: Recorder,
        work: Coroutine[None, None, None],
        on_failure: Callable[[], None],
        watcher: Watcher | None = None,
    ) -> None:
        """`on_failure` must stop the CLI, which would otherwise work on with nobody listening."""
        self.recorder = recorder
        self.seconds_run = 0.0
        self._sessions = sessions
        self._on_failure = on_failure
        self._watcher = watcher
        self._unrecorded: list[Recordable] = []
        self._lingering: asyncio.TimerHandle | None = None
        self._loop = asyncio.get_running_loop()
        self._next_text_at = 0.0
        self._last_event: int | None = None  # the session's, when this turn last wrote
        self._writer: asyncio.Task[None] | None = None
        self._calls: dict[str, asyncio.Future[FunctionResult]] = {}
        self._asked: set[str] = set()  # those of the calls that the store shows as required
        self._attention = asyncio.Event()
        self._error: BaseException | None = None
        self._task = asyncio.create_task(work)
        self._task.add_done_callback(self._finished)

    @property
    def running(self) -> bool:
        return not (self._task.done() or self._error)

    def emit(self, event: Recordable) -> None:
        """Events are stored in order. Those that come during one commit share the next."""
        if self._error:
            return
        self.recorder.notice(event)
        if self._watcher:
            self._watcher.hear(event)
        self._unrecorded.append(event)
        if self._is_urgent(event):
            self._write()
        elif self._lingering is None:
            self._lingering = self._loop.call_later(LINGER_SECONDS, self._write)

    async def call_function(self, name: str, arguments: Any) -> FunctionResult:
        return await self.ask(FunctionCall(f"call_{secrets.token_hex(12)}", name, arguments))

    async def ask(self, call: FunctionCall) -> FunctionResult:
        result = self._calls[call.call_id] = asyncio.Future[FunctionResult]()
        self.emit(call)
        return await result

    def deliver(self, results: Iterable[FunctionResult]) -> None:
        for result in results:
            if self._watcher:
                self._watcher.hear(result)
            self._asked.discard(result.call_id)
            waiting = self._calls.pop(result.call_id, None)
            if waiting and not waiting.done():
                waiting.set_result(result)
        if not self._asked:
            self._attention.clear()

    async def outcome(self) -> list[Recordable] | None:
        """Wait until the turn needs function results (`None`) or is done.

        Then it gives the last events, which the caller is to record with the turn's end.
        """
        await self._attention.wait()
        done = self._task.done()
        if done and self._writer:
            await asyncio.wait([self._writer])
        if self._error:
            raise self._error
        if done:
            self._task.result()
        return self._take() if done else None

    def abandon(self, cause: TurnFailed | None = None) -> None:
        """Keep what has come, and hear no more."""
        self._fail(cause or TurnFailed("server_error", "The CLI was stopped during the turn."))
        for waiting in self._calls.values():
            waiting.cancel()

    async def ended(self) -> None:
        """Wait until the work has stopped, and all that came is stored."""
        await asyncio.wait([self._task])
        self._write()
        if self._writer:
            await asyncio.wait([self._writer])

    def _take(self) -> list[Recordable]:
        if self._lingering:
            self._lingering.cancel()
        events, self._unrecorded, self._lingering = self._unrecorded, [], None
        return events

    def _is_urgent(self, event: Recordable) -> bool:
        if isinstance(event, ItemDelta):
            return self._loop.time() >= self._next_text_at or len(event.text) > SLICE
        return isinstance(event, FunctionCall)

    def _write(self) -> None:
        if self._unrecorded and self._writer is None:
            self._writer = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        try:
            while events := self._take():
                if self._last_event and (text := _lone_short_text(events)):
                    await self._stream(text, self._last_event)
                else:
                    for batch in _batches(events):
                        await self._commit(batch)
        except Exception as error:
            self._take()
            self._fail(error)
        finally:
            self._writer = None

    async def _stream(self, text: ItemDelta, after: int) -> None:
        """Most commits are such, and they need nothing of the session."""
        if delta := self.recorder.delta_for(text):
            self._last_event = await self._sessions.stream(self.recorder.turn, after, delta)
            self._next_text_at = self._loop.time() + LINGER_SECONDS

    async def _commit(self, events: list[Recordable]) -> None:
        record = partial(self.recorder.record, events=events)
        self._last_event = await self._sessions.change(self.recorder.turn.session_id, record)
        now = self._loop.time()
        for event in events:
            if isinstance(event, ItemDelta):
                self._next_text_at = now + LINGER_SECONDS
            elif isinstance(event, FunctionCall) and event.call_id in self._calls:
                self._asked.add(event.call_id)
                self._attention.set()

    def _fail(self, error: BaseException) -> None:
        if self._error is None:
            self._error = error
            self._task.cancel()
            self._attention.set()
            self._on_failure()

    def _finished(self, task: asyncio.Task[None]) -> None:
        if self._watcher:
            self._watcher.close()
        if task.cancelled():
            self.abandon()
        elif error := task.exception():
            self._fail(error)
        self._attention.set()


def _lone_short_text(events: list[Recordable]) -> ItemDelta | None:
    """The events as one delta, if they are only a little text of one item."""
    first, texts = events[0], []
    if not isinstance(first, ItemDelta):
        return None
    for event in events:
        if not (isinstance(event, ItemDelta) and event.key == first.key):
            return None
        texts.append(event.text)
    return ItemDelta(first.key, "".join(texts)) if sum(map(len, texts)) <= _SHORT_TEXT else None


def _batches(events: Iterable[Recordable]) -> Iterator[list[Recordable]]:
    """A commit takes about one slice of text, since on SQLite other turns wait for it."""
    batch: list[Recordable] = []
    length = 0
    for event in events:
        if not isinstance(event, ItemDelta):
            batch.append(event)
            continue
        for piece in slices(event.text) if len(event.text) > SLICE else (event.text,):
            batch.append(ItemDelta(event.key, piece))
            if (length := length + len(piece)) >= SLICE:
                yield batch
                batch, length = [], 0
    if batch:
        yield batch
