"""Runs each pending evaluation as one turn of a hidden session."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.content import FunctionCall
from agent_sandbox.runtime.domain.errors import Invalid, NotFound
from agent_sandbox.runtime.domain.events import (
    EvaluationChanged,
    Event,
    OutcomeChanged,
    SessionChanged,
    TurnChanged,
)
from agent_sandbox.runtime.domain.outcomes import Evaluation, EvaluationError
from agent_sandbox.runtime.domain.records import RequiredCall, Turn
from agent_sandbox.runtime.engine import (
    INTERRUPTED,
    Engine,
    Resolve,
    SessionSpec,
    SessionTransaction,
)
from agent_sandbox.runtime.outcomes.briefing import INSTRUCTIONS, grading_prompt
from agent_sandbox.runtime.outcomes.evaluations import GradedSession
from agent_sandbox.runtime.outcomes.tools import Workspace, judgement_in, tools_for
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.due import graded_sessions
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.tables import ITEMS, TURNS
from agent_sandbox.runtime.store.workers import Workers
from agent_sandbox.runtime.workspaces.environments import Environments, Provide
from agent_sandbox.runtime.workspaces.records import EnvironmentSpec

HEARTBEAT_SECONDS = 5

NO_VERDICT = EvaluationError("no_verdict", "The grader ended its turn without a valid verdict.")


@dataclass(frozen=True, slots=True)
class _Questions:
    """The function calls for which a grader waits."""

    grader_id: str
    calls: Sequence[RequiredCall]
    workspace: Workspace


class Graders:
    def __init__(
        self, config: Config, store: Store, engine: Engine, environments: Environments
    ) -> None:
        self._config = config
        self._store = store
        self._engine = engine
        self._environments = environments
        self._workers = Workers(self._advance)  # by graded session
        self._heartbeats = Workers(self._beat)
        engine.observe(self._observe)

    async def recover(self) -> None:
        """Any server may take an evaluation's next step, since each is checked under its row."""
        for session_id in await self._store.read(graded_sessions):
            self._workers.wake(session_id)
            self._heartbeats.wake_after(HEARTBEAT_SECONDS, session_id)

    def start(self) -> None:
        self._workers.start()
        self._heartbeats.start()

    async def close(self) -> None:
        await self._workers.close()
        await self._heartbeats.close()

    def _observe(self, session: SessionTransaction, event: Event) -> None:
        match event:
            case TurnChanged(turn) if session.record.state.outcome and not turn.subagent_id:
                self._follow(GradedSession(self._engine, session), turn)
            case OutcomeChanged() if session.agenda.held:  # the new outcome takes the turn over
                session.tx.after_commit(partial(self._workers.wake, session.id))
            case SessionChanged(state) if session.record.purpose == "grader":
                if state.status != "in_progress" and (graded_id := session.record.parent_id):
                    session.tx.after_commit(partial(self._workers.wake, graded_id))

    def _follow(self, graded: GradedSession, turn: Turn) -> None:
        """Work that more input is about to change is not worth a verdict."""
        session = graded.session
        if turn.status == "queued":
            graded.interrupt()
        elif turn.status == "completed" and not (
            session.head or session.steers or session.agenda.cancelled or session.record.deleted
        ):
            graded.queue(turn.id)
            session.tx.after_commit(partial(self._workers.wake, session.id))

    async def _advance(self, session_id: str) -> None:
        match await self._store.run(partial(self._next_step, session_id)):
            case Evaluation() as evaluation:
                spec = EnvironmentSpec(owner=evaluation.owner, kind="none")
                try:
                    async with self._environments.providing(spec.owner, spec) as provide:
                        await self._store.run(partial(self._begin, evaluation, provide))
                except (Invalid, OSError) as error:
                    await self._store.run(partial(self._give_up, evaluation, error))
                self._heartbeats.wake_after(HEARTBEAT_SECONDS, session_id)
            case _Questions(grader_id, calls, workspace):
                results = [Resolve(c.turn_id, await workspace.answer(c.call), "") for c in calls]
                await self._store.run(partial(self._answer, grader_id, results))

    def _next_step(self, session_id: str, tx: Transaction) -> Evaluation | _Questions | None:
        """An evaluation that lacks a grader, or calls to answer. A grader that is done is heard."""
        if (found := self._pending(tx, session_id)) is None:
            return None
        graded, evaluation = found
        if evaluation.grader_id is None:
            return evaluation
        grader = self._engine.open(tx, evaluation.grader_id)
        if calls := grader.record.state.required_calls:
            environment = self._environments.of(tx, graded.session.record)
            redactor, limit = graded.session.redactor(), self._config.max_file_bytes
            return _Questions(grader.id, calls, Workspace(environment, redactor, limit))
        if grader.head is None:
            [turn] = TURNS.all(tx, session_id=grader.id, subagent_id=None)
            if turn.failure == INTERRUPTED:  # a grader changes nothing, so it can begin again
                return graded.dismiss_grader(evaluation)
            _conclude(graded, evaluation, turn)
        return None

    def _begin(self, evaluation: Evaluation, provide: Provide, tx: Transaction) -> None:
        found = self._pending(tx, evaluation.session_id)
        if found is None or found[1] != evaluation:
            return
        graded, outcome = found[0], found[0].outcome_of(evaluation)
        agent = Agent(
            adapter=outcome.adapter,
            model=outcome.model,
            instructions=INSTRUCTIONS,
            multi_agent=False,
            tools=tools_for(self._environments.of(tx, graded.session.record)),
        )
        spec = SessionSpec(
            owner=evaluation.owner,
            purpose="grader",
            parent_id=evaluation.session_id,
            agent=agent,
            short_lived=True,
            publishes_artifacts=False,
        )
        grader = self._engine.create(tx, spec, provide(tx))
        self._engine.submit(grader, [grading_prompt(tx, outcome)])
        graded.start(evaluation, grader.id)

    def _give_up(self, evaluation: Evaluation, error: Exception, tx: Transaction) -> None:
        found = self._pending(tx, evaluation.session_id)
        if found and found[1] == evaluation:
            cause = error.strerror if isinstance(error, OSError) else error
            message = f"The grader could not be started: {cause}"
            found[0].fail(evaluation, EvaluationError("server_error", message))

    def _answer(self, grader_id: str, results: Sequence[Resolve], tx: Transaction) -> None:
        with suppress(NotFound):
            grader = self._engine.open(tx, grader_id)
            required = {each.call.call_id for each in grader.record.state.required_calls}
            owed = [each for each in results if each.result.call_id in required]
            if owed and not grader.record.deleted:  # else another server was quicker
                self._engine.submit(grader, owed)

    async def _beat(self, session_id: str) -> None:
        def beat(tx: Transaction) -> bool:
            found, lease = self._pending(tx, session_id), f"heartbeats of {session_id}"
            if found is None or not leases.take(tx, lease):
                leases.release(tx, lease)
                return False
            if found[1].status == "in_progress":
                found[0].session.append(EvaluationChanged(found[1], heartbeat=True))
            return True

        if await self._store.run(beat):
            self._heartbeats.wake_after(HEARTBEAT_SECONDS, session_id)

    def _pending(self, tx: Transaction, session_id: str) -> tuple[GradedSession, Evaluation] | None:
        try:
            graded = self._open(tx, session_id)
        except NotFound:
            return None
        return (graded, evaluation) if (evaluation := graded.pending) else None

    def _open(self, tx: Transaction, session_id: str) -> GradedSession:
        return GradedSession(self._engine, self._engine.open(tx, session_id))


def _conclude(graded: GradedSession, evaluation: Evaluation, turn: Turn) -> None:
    """Only a verdict from a turn that completed counts. Of several, the last does."""
    contents = (item.content for item in ITEMS.all(graded.session.tx, turn_id=turn.id))
    judgements = [j for c in contents if isinstance(c, FunctionCall) and (j := judgement_in(c))]
    if turn.failure:
        graded.fail(evaluation, EvaluationError(turn.failure.code, turn.failure.message))
    elif turn.status == "completed" and judgements:
        graded.complete(evaluation, judgements[-1])
    else:
        graded.fail(evaluation, NO_VERDICT)
