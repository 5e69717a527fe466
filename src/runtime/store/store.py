"""The one way to the database: `await store.run(fn)` runs `fn` in a transaction.

`fn` is synchronous, so no transaction can span an `await`. Other tasks run while it works on a
large value or waits for PostgreSQL, so what it reads in order to write, it must lock.
"""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from agent_sandbox.runtime.domain.errors import Unavailable
from agent_sandbox.runtime.store.cluster import FIRST_EPOCH, Cluster
from agent_sandbox.runtime.store.statement import Statement, Values

T = TypeVar("T")

_PATIENT_SECONDS = 0.2

log = logging.getLogger(__name__)


class StorageError(Unavailable):
    """The disk or the database refused."""

    def __init__(self, cause: object) -> None:
        super().__init__("agents.storage_failed", f"The server cannot store its state: {cause}.")


class LeaseLost(StorageError):
    def __init__(self) -> None:
        super().__init__("this server has lost its lease, and is asking for another")


class Transaction(ABC):
    epoch = FIRST_EPOCH  # this server's. If that lease has run out, a write cannot commit.

    def __init__(self) -> None:
        self.sessions: dict[str, Any] = {}  # those whose rows it has taken, by id
        self.has_written = False
        self.is_streaming = False  # it holds a turn's text in progress, which waits for no disk
        self.has_deleted = False  # something of a caller's, which must not linger in a log
        self.is_heavy = False  # it has met a large row, or may delete one
        self._before_commit: list[Callable[[], object]] = []
        self._after_commit: list[Callable[[], object]] = []
        self._on_failure: list[Callable[[], object]] = []

    @abstractmethod
    def rows(self, statement: Statement, values: Values) -> Sequence[Sequence[Any]]: ...

    @abstractmethod
    def write(self, statement: Statement, *values: Values) -> None:
        """Run the statement once for each of `values`."""

    @abstractmethod
    def finds_and_writes(self, statement: Statement, values: Values) -> bool:
        """`write`, which tells whether the statement met a row."""

    def write_large(self, statement: Statement, row: Values) -> None:
        """`write`, for a row that is to be stored as it is and has a `body` of many megabytes."""
        self.write(statement, row)

    @abstractmethod
    def lock(self, name: str) -> None:
        """Keep out other transactions that lock this name, for what has no row to lock."""

    def before_commit(self, step: Callable[[], object], *, first: bool = False) -> None:
        self._before_commit.insert(0 if first else len(self._before_commit), step)

    def after_commit(self, effect: Callable[[], object]) -> None:
        """Hold back an effect outside the database until the transaction is safe."""
        self._after_commit.append(effect)

    def on_failure(self, undo: Callable[[], object]) -> None:
        """For an effect that could not wait for the commit."""
        self._on_failure.append(undo)

    def perform(self, fn: Callable[["Transaction"], T]) -> T:
        """For the stores alone."""
        try:
            result = fn(self)
            for step in self._before_commit:
                step()
            self._commit()
        except BaseException:
            for undo in self._on_failure:
                undo()
            self._roll_back()
            raise
        else:
            for effect in self._after_commit:
                try:
                    effect()
                except Exception:  # the commit stands, and the other effects are still owed
                    log.exception("An effect of a transaction failed")
            return result
        finally:
            # These refer back to the transaction, and would keep large events until a collection.
            for held in (self.sessions, self._before_commit, self._after_commit):
                held.clear()

    @abstractmethod
    def _commit(self) -> None: ...

    @abstractmethod
    def _roll_back(self) -> None: ...


class Store(ABC):
    cluster: Cluster

    @abstractmethod
    async def run(self, fn: Callable[[Transaction], T]) -> T:
        """All of `fn` or nothing. Once begun it ends, effects and all, before a cancel is felt."""

    @abstractmethod
    async def read(self, fn: Callable[[Transaction], T]) -> T:
        """`run` for a function that writes nothing. It sees the state as of one moment."""

    async def patiently(
        self, attempt: Callable[[], Awaitable[T]], may_repeat: Callable[[], bool] = lambda: True
    ) -> T:
        """Wait out an absence of the database, for as long as this server's lease lasts."""
        while True:
            try:
                return await attempt()
            except StorageError:
                if not (self.cluster.is_shared and self.cluster.has_lease and may_repeat()):
                    raise
            await asyncio.sleep(_PATIENT_SECONDS)

    @abstractmethod
    async def synced(self) -> None:
        """Wait until what was committed so far is on the disk. Raises `StorageError`."""

    @abstractmethod
    def start(self) -> None:
        """Begin the upkeep that goes on in the background."""

    @abstractmethod
    async def close(self) -> None: ...
