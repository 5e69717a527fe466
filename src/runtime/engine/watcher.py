"""How a client of the engine follows a turn as it happens, ahead of the store."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from agent_sandbox.runtime.adapters.events import CliEvent
from agent_sandbox.runtime.domain.content import FunctionCall, FunctionResult
from agent_sandbox.runtime.domain.records import Session, Turn
from agent_sandbox.runtime.gateway.grants import Grant


class Watcher(Protocol):
    """Lasts for as long as the turn goes on in one CLI process. Nothing is redacted for it."""

    def hear(self, event: CliEvent | FunctionCall | FunctionResult) -> None: ...

    def model_call(self, body: bytes) -> AbstractContextManager[None]:
        """Encloses each call that the gateway makes for the turn."""

    def close(self) -> None: ...


Watch = Callable[[Session, Turn, Grant], Watcher | None]
