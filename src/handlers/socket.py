"""What the handler of a WebSocket is given."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractContextManager
from typing import Any, Protocol

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.runtime.domain.errors import Refusal
from agent_sandbox.runtime.executors.relay import Channel


class Socket(Protocol):
    """An open connection. Any number of tasks may send on it."""

    def __aiter__(self) -> AsyncIterator[Json]:
        """The client's events that pass the policy and the spec. The server answers the rest."""

    async def send(self, event: Json) -> None: ...

    async def refuse(self, refusal: Refusal, event: Json) -> None:
        """Answer a client's event with an `error` event. The connection stays open."""

    def call_for(self, upgrade: Call, event: Json) -> AbstractContextManager[Call]:
        """The event as a request of its own."""

    def keeps(self, size: int) -> None:
        """Say how many bytes of earlier events the handler holds now, for the server's budget."""

    async def slot(self) -> AbstractContextManager[object]:
        """Holds a place among the caller's concurrent POSTs to this path, or raises `Refusal`."""


class BinarySocket(Channel, Protocol):
    origin: str  # this server's own address and port, as the connection reached them


SocketHandler = Callable[[Call, Any], Coroutine[None, None, None]]
"""Serves an upgrade of the operation `<id>`, under the name `<id>_socket`.

It is given a `Socket`, and is cancelled when the client leaves or the server stops. Where the
operation's frames are binary it is given a `BinarySocket`, whose frames then end.
"""
