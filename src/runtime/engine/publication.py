"""Which files a turn publishes as artifacts.

They are its own, those of failed turns just before it, and those that a command which outlived the
turn before it has written since.
"""

import time
from collections.abc import Sequence
from functools import partial

from agent_sandbox.runtime.adapters.adapter import Conversation
from agent_sandbox.runtime.domain.content import NativeCall
from agent_sandbox.runtime.domain.records import Session, Turn, Unpublished
from agent_sandbox.runtime.engine.recorder import Recorder
from agent_sandbox.runtime.engine.transaction import SessionStore, SessionTransaction
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.tables import ITEMS, TURNS
from agent_sandbox.runtime.workspaces.artifacts import ARTIFACTS, Artifact, Artifacts
from agent_sandbox.runtime.workspaces.outputs import Scan
from agent_sandbox.runtime.workspaces.records import Environment

_CLOCK_STEP = 0.01  # by how much a file's times can lag the clock


class Publication:
    def __init__(
        self,
        sessions: SessionStore,
        artifacts: Artifacts,
        environment: Environment,
        session: Session,
        turn: Turn,
    ) -> None:
        self._sessions = sessions
        self._artifacts = artifacts
        self._environment = environment
        self._turn = turn
        self._owed = session.unpublished
        self._wanted = session.publishes_artifacts and not environment.executor
        self._baseline: Scan = {}

    async def begin(self, *, resumed: bool) -> None:
        """`resumed` is for a turn that began in another process."""
        if self._wanted:
            first = self._owed or (self._turn if resumed else None)
            as_of = first.started_at if first else None
            self._baseline = await self._artifacts.baseline(self._environment, as_of)

    async def finish(self, recorder: Recorder, conversation: Conversation) -> None:
        """All of the artifacts appear in one transaction, or none does."""
        if not self._wanted:
            return
        artifacts, environment, turn = self._artifacts, self._environment, self._turn
        written = recorder.written
        if self._owed:
            written = [*written, *await self._sessions.store.read(self._written_before)]
        may_have_written = recorder.has_used_tools or self._owed is not None
        owed = None
        # Before the search, so that a command which ends meanwhile has left all of its files.
        if may_have_written and artifacts.searches_outputs and await conversation.runs_commands():
            owed = Unpublished(turn.id, time.time() - _CLOCK_STEP)
        changed = await artifacts.changes(
            environment,
            self._baseline,
            may_have_written=may_have_written,
            at=owed.started_at if owed else None,
        )
        plan = await artifacts.plan(environment, turn, changed, written)

        def publish(copies: Sequence[Artifact], session: SessionTransaction) -> None:
            ARTIFACTS.put_all(session.tx, copies)
            session.note_published(turn, plan.left_out, owed)

        if plan.files:
            async with artifacts.copied(plan, await self._new_ids(1 + len(plan.files))) as copies:
                await self._sessions.change(turn.session_id, partial(publish, copies))
        elif plan.left_out or owed or self._owed:
            await self._sessions.change(turn.session_id, partial(publish, ()))

    def _written_before(self, tx: Transaction) -> list[str]:
        first = self._owed.turn_id if self._owed else self._turn.id
        return [
            path
            for turn in TURNS.all(tx, session_id=self._turn.session_id)
            if turn.id >= first and turn.status != "completed"
            for item in ITEMS.all(tx, turn_id=turn.id)
            if isinstance(item.content, NativeCall) and item.status == "completed"
            for path in item.content.written
        ]

    async def _new_ids(self, count: int) -> list[str]:
        return await self._sessions.change(
            self._turn.session_id, lambda session: [session.new_id(Artifact) for _ in range(count)]
        )
