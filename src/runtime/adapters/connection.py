"""What conversations with either CLI have in common: a process, from handshake to goodbye."""

import asyncio
from abc import abstractmethod
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, ClassVar, Self

from agent_sandbox.runtime.adapters.adapter import Conversation, Plan
from agent_sandbox.runtime.adapters.functions import FunctionCalls
from agent_sandbox.runtime.adapters.rpc import Json, Rpc
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.content import FunctionResult
from agent_sandbox.runtime.domain.errors import TurnFailed

HANDSHAKE_SECONDS = 180
INTERRUPT_SECONDS = 2


class Connection(Conversation):
    title: ClassVar[str]

    def __init__(self, config: Config, plan: Plan, rpc: Rpc) -> None:
        self.mcp_failures = {}
        self._config = config
        self._plan = plan
        self._functions = FunctionCalls(plan)
        self._rpc, rpc.receive = rpc, self._receive
        self._errands: set[asyncio.Task[Any]] = set()

    @property
    def alive(self) -> bool:
        return self._rpc.alive

    async def connected(self) -> Self:
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                await self._handshake()
        except BaseException as error:
            await self._rpc.close()
            if isinstance(error, TimeoutError):
                message = f"{self.title} did not start within {HANDSHAKE_SECONDS} s."
                raise TurnFailed("request_timeout", message) from None
            raise
        return self

    async def runs_commands(self) -> bool:
        return await self._rpc.runs_commands()

    async def call_function(self, name: str, arguments: Any) -> FunctionResult:
        return await self._functions.call(name, arguments)

    async def close(self) -> None:
        try:
            with suppress(TimeoutError, TurnFailed):
                async with asyncio.timeout(INTERRUPT_SECONDS):
                    await self._interrupt()
        finally:
            await self._rpc.close()
            await asyncio.gather(*self._errands, return_exceptions=True)

    def _detach(self, work: Coroutine[Any, Any, Json]) -> asyncio.Task[Json]:
        """Run a request that goes on when the turn is cancelled, and ends with the process."""
        task = asyncio.create_task(work)
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return task

    @abstractmethod
    async def _handshake(self) -> None:
        """Start or resume the thread."""

    @abstractmethod
    async def _interrupt(self) -> None:
        """End the running turn, if there is one, so that the CLI saves its input."""

    @abstractmethod
    def _receive(self, method: str, params: Json) -> Json | None: ...
