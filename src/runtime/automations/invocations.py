"""Invokes automations, when they are due or on request.

One transaction takes the automation's row, stores the input, records the invocation and moves the
schedule on. So each due time is used exactly once, whoever else tries and whenever a server dies.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec.structs import replace

from agent_sandbox.runtime.automations.records import (
    AUTOMATIONS,
    INVOCATIONS,
    SAVED_ENVIRONMENTS,
    Automation,
    Cause,
    ExistingSession,
    Invocation,
)
from agent_sandbox.runtime.automations.targets import Targets
from agent_sandbox.runtime.domain.errors import NotFound, Refusal
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.engine import Engine
from agent_sandbox.runtime.store.due import exclusively, next_due, seconds_until
from agent_sandbox.runtime.store.store import StorageError, Store, Transaction
from agent_sandbox.runtime.store.workers import Workers
from agent_sandbox.runtime.workspaces.records import EnvironmentSpec

_TOPIC = "automations"
_OTHERS_TURN_SECONDS = 1  # how long to leave what is due to the server that is invoking it

_INTERNAL = Cause("internal_error", "The server failed. Its log has the cause.")

log = logging.getLogger(__name__)


class _Overtaken(Exception):
    """The automation was changed, or invoked by another server, since it was read."""


@dataclass(frozen=True, slots=True)
class _Attempt:
    """An automation as it was read, before any row is taken."""

    automation: Automation
    environment: EnvironmentSpec | None
    scheduled: bool

    @classmethod
    def read(cls, tx: Transaction, owner: str, id: str, scheduled: bool) -> "_Attempt":
        automation, saved = AUTOMATIONS.get(tx, owner, id), SAVED_ENVIRONMENTS.find(tx, id=id)
        return cls(automation, saved.spec if saved else None, scheduled)

    def claim(self, tx: Transaction) -> Automation:
        seen = self.automation
        with suppress(NotFound):
            taken = AUTOMATIONS.take(tx, seen.owner, seen.id)
            still_due = taken.due_at == seen.due_at or not self.scheduled
            if still_due and taken.revision == seen.revision:
                return taken
        raise _Overtaken

    def record(
        self,
        tx: Transaction,
        automation: Automation,
        status: Literal["completed", "failed", "skipped"],
        session_id: str | None,
        error: Cause | None = None,
        session_is_gone: bool = False,
    ) -> Invocation:
        following = automation.advanced(time.time()) if self.scheduled else automation
        AUTOMATIONS.put(tx, following.halted() if session_is_gone else following)
        invocation = Invocation(
            id=Invocation.new_id(),
            owner=automation.owner,
            automation_id=automation.id,
            occurrence=automation if self.scheduled else None,
            status=status,
            session_id=session_id,
            error=error,
        )
        return INVOCATIONS.put(tx, invocation)


class Invocations:
    def __init__(self, store: Store, engine: Engine, targets: Targets) -> None:
        self._store = store
        self._engine = engine
        self._targets = targets
        self._worker: Workers[None] = Workers(self._invoke_due)
        store.cluster.listen(_TOPIC, lambda _: self._worker.wake(None))

    def start(self) -> None:
        self._worker.wake(None)
        self._worker.start()

    def wake(self) -> None:
        """Call it when an automation may have become the next that is due.

        Every server keeps the time, so the automation outlasts this one.
        """
        self._worker.wake(None)
        self._store.cluster.signal(_TOPIC)

    async def close(self) -> None:
        await self._worker.close()

    async def create(self, owner: str, id: str) -> Invocation:
        """A manual one, which leaves the schedule as it is."""
        read = partial(_Attempt.read, owner=owner, id=id, scheduled=False)
        while True:
            with suppress(_Overtaken):
                return await self._invoke(await self._store.read(read))

    async def get(self, automation: Automation, id: str) -> Invocation:
        return await self._store.read(
            lambda tx: INVOCATIONS.get(tx, automation.owner, id, automation_id=automation.id)
        )

    async def page(self, automation: Automation, window: Window) -> Page[Invocation]:
        return await self._store.read(
            lambda tx: INVOCATIONS.page(tx, window, automation_id=automation.id)
        )

    async def _invoke_due(self, _: None) -> None:
        def find(tx: Transaction) -> _Attempt | float:
            """What is due, or else how long until something is."""
            # A stop would cut a new environment's setup short, so the run is left to another
            # server, or to the next start.
            due = None if self._engine.is_stopping else next_due(tx, Automation)
            if (wait := seconds_until(due)) or due is None:
                return wait
            return _Attempt.read(tx, due.owner, due.id, scheduled=True)

        while isinstance(found := await self._store.read(find), _Attempt):
            # Two that prepared one environment at once could fail each other.
            async with exclusively(self._store, _TOPIC) as is_ours:
                if not is_ours:
                    found = _OTHERS_TURN_SECONDS
                    break
                with suppress(_Overtaken):
                    await self._invoke(found)
            await asyncio.sleep(0)  # SQLite never yields, and many may be due at once
        self._worker.wake_after(found, None)

    async def _invoke(self, attempt: _Attempt) -> Invocation:
        session_id, is_gone = attempt.automation.session_id, False
        try:
            return await self._deliver(attempt)
        except (_Overtaken, StorageError):  # nothing was stored, so it is still due
            raise
        except Refusal as refusal:
            cause = Cause(refusal.code, refusal.message)
            is_gone = session_id is not None and isinstance(refusal, NotFound)
        except Exception:  # left due, it would hold up every other automation
            log.exception("The automation %s could not be invoked.", attempt.automation.id)
            cause = _INTERNAL
        return await self._store.run(
            lambda tx: attempt.record(tx, attempt.claim(tx), "failed", session_id, cause, is_gone)
        )

    async def _deliver(self, attempt: _Attempt) -> Invocation:
        owner, target = attempt.automation.owner, attempt.automation.target
        if isinstance(target, ExistingSession):
            return await self._store.run(lambda tx: self._notify(tx, attempt, target))
        async with self._targets.starting(owner, target, attempt.environment) as start:
            return await self._store.run(
                lambda tx: attempt.record(tx, attempt.claim(tx), "completed", start(tx))
            )

    def _notify(self, tx: Transaction, attempt: _Attempt, target: ExistingSession) -> Invocation:
        session = self._targets.open(tx, attempt.automation.owner, target.session_id)
        automation = attempt.claim(tx)
        if attempt.scheduled and automation.input_id in session.agenda.inputs:
            return attempt.record(tx, automation, "skipped", session.id)
        input_id = self._targets.notify(session, automation, target.instructions, time.time())
        return attempt.record(tx, replace(automation, input_id=input_id), "completed", session.id)
