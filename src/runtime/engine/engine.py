"""Makes, feeds, changes and deletes sessions.

A method that takes a transaction or a `SessionTransaction` is one step of its caller's transaction.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from msgspec.structs import replace

from agent_sandbox.runtime.domain.agents import Agent, Definition
from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.domain.content import Compact, Prompt
from agent_sandbox.runtime.domain.errors import Invalid, NotFound, Overloaded
from agent_sandbox.runtime.domain.events import SessionCreated
from agent_sandbox.runtime.domain.records import Input, Session, SessionState
from agent_sandbox.runtime.engine.attachments import check_attachments
from agent_sandbox.runtime.engine.builtin_tools import ToolProvider
from agent_sandbox.runtime.engine.cli import CliFactory
from agent_sandbox.runtime.engine.commands import (
    Cancel,
    Resolve,
    SessionCommand,
    SessionSpec,
    Steer,
)
from agent_sandbox.runtime.engine.connections import Connections
from agent_sandbox.runtime.engine.leases import SessionLeases
from agent_sandbox.runtime.engine.pool import Pool
from agent_sandbox.runtime.engine.runner import Runner
from agent_sandbox.runtime.engine.scheduler import Scheduler
from agent_sandbox.runtime.engine.stdio_servers import check_can_run_stdio
from agent_sandbox.runtime.engine.transaction import Observer, SessionStore, SessionTransaction
from agent_sandbox.runtime.engine.watcher import Watch
from agent_sandbox.runtime.secrets.redaction import Redactor
from agent_sandbox.runtime.secrets.vaults import Vaults
from agent_sandbox.runtime.store import leases, queue
from agent_sandbox.runtime.store.journal import Journal
from agent_sandbox.runtime.store.store import StorageError, Transaction
from agent_sandbox.runtime.store.tables import ITEMS, SESSIONS, SUBAGENTS, TURNS
from agent_sandbox.runtime.store.workers import Workers
from agent_sandbox.runtime.workspaces.artifacts import Artifacts
from agent_sandbox.runtime.workspaces.records import Environment

_LOOK_SECONDS = 0.1

Attacher = Callable[[SessionTransaction, Agent | None], None]
"""Takes the session, and the agent that it had before."""


@dataclass(frozen=True, slots=True)
class Load:
    """What this one server is running."""

    running: int
    processes: int
    spares: int


class Engine:
    def __init__(
        self,
        config: Config,
        journal: Journal,
        factory: CliFactory,
        vaults: Vaults,
        artifacts: Artifacts,
    ) -> None:
        self._config = config
        self._store = factory.store
        self._factory = factory
        self._vaults = vaults
        self._artifacts = artifacts
        self._sessions = SessionStore(
            self._store, journal, factory.secrets, on_due=lambda *due: self._scheduler.wake(*due)
        )
        self._pool = Pool(config, factory)
        self._runner = Runner(config, self._sessions, self._pool, factory.environments, artifacts)
        self._leases = SessionLeases(self._sessions, self._pool, self._runner)
        slots = min(config.max_turns, config.max_processes)
        self._scheduler: Scheduler = Scheduler(
            self._sessions, self._leases, self._runner, factory.environments, slots
        )
        self._connections = Connections(
            config, self._sessions, self._pool, factory.gateway.executors, self._warm
        )
        self._removals = Workers(self._remove)
        self._attachers: list[Attacher] = []

    @property
    def is_stopping(self) -> bool:
        return self._scheduler.is_stopping

    async def recover(self) -> None:
        """End the turns of servers that are gone, and take up the work that is left."""
        await self._connections.recover()
        await self._leases.recover()
        self._scheduler.look()
        for session in await self._store.read(lambda tx: SESSIONS.all(tx, deleted=True)):
            self._removals.wake(session.id)

    def start(self) -> None:
        self._leases.start()
        self._scheduler.start()
        self._connections.start()
        self._removals.start()

    def wind_down(self) -> None:
        """The server is about to stop. A turn that began now would be lost; queued, it is kept."""
        self._scheduler.wind_down()

    async def drain(self) -> None:
        """Wind down, and wait until no turn runs here or is streamed from here.

        One that awaits a function is kept.
        """
        await self._scheduler.drain()
        with suppress(StorageError):
            while await self._store.read(self._streams_work_of_others):
                await asyncio.sleep(_LOOK_SECONDS)

    async def close(self) -> None:
        self.wind_down()
        await self._connections.close()
        await self._removals.close()
        await self._scheduler.close()
        await self._leases.close()

    def observe(self, observer: Observer) -> None:
        """It is shown each event but deltas, inside the transaction that stores the event."""
        self._sessions.observers.append(observer)

    def watch(self, watch: Watch) -> None:
        """It is asked for a `Watcher` whenever a CLI is given a turn."""
        self._runner.watch = watch

    def on_new_agent(self, attacher: Attacher) -> None:
        """It may refuse or complete the agent of a session that is being made or changed."""
        self._attachers.append(attacher)

    def redactor(self, tx: Transaction, session: Session) -> Redactor:
        """For a reader, which takes no row."""
        return self._factory.secrets.redactor(tx, session)

    def provide_tool(self, provider: ToolProvider) -> None:
        """Add a tool that the server itself runs."""
        self._factory.tool_providers.append(provider)

    @property
    def load(self) -> Load:
        return Load(len(self._leases.slots), len(self._pool), self._pool.spares.ready)

    async def count_queued(self) -> int:
        """The turns that wait, on any server."""
        return await self._store.read(queue.length)

    def open(self, tx: Transaction, session_id: str) -> SessionTransaction:
        """Take the session's row for the rest of the transaction. Raises `NotFound`."""
        return self._sessions.open(tx, session_id)

    def create(
        self, tx: Transaction, spec: SessionSpec, environment: Environment
    ) -> SessionTransaction:
        self._vaults.require(tx, spec.owner, spec.vault_ids)
        record = Session(
            id=Session.new_id(),
            owner=spec.owner,
            purpose=spec.purpose,
            parent_id=spec.parent_id,
            agent_id=spec.definition_id or Definition.new_id(),
            agent=spec.agent,
            from_definition=spec.definition_id is not None,
            environment_id=environment.id,
            vault_ids=self._attached(tx, spec.vault_ids, environment),
            metadata=dict(spec.metadata),
            state=SessionState(last_active_at=time.time()),
            short_lived=spec.short_lived,
            publishes_artifacts=spec.publishes_artifacts,
        )
        self._factory.environments.networks.secrets(tx, environment, record.vault_ids)
        check_can_run_stdio(environment, record.agent)
        record = replace(record, credentials=self._vaults.bind(tx, record))
        session = self._sessions.add(tx, record)
        for attach in self._attachers:
            attach(session, None)
        session.append(SessionCreated(record.state))
        if environment.executor:
            session.expect_executor()
        else:
            self._warm(session)
        return session

    def reconfigure(
        self, session: SessionTransaction, agent: Agent, vault_ids: Sequence[str] | None = None
    ) -> None:
        """Takes effect from the next turn; the conversation goes on. `None` keeps the vaults."""
        tx, record = session.tx, session.record
        fixed = Feature.AGENT_OPTIONS not in self._config.features
        if vault_ids is not None and fixed and not self._vaults.has_lost_any(tx, record):
            message = (
                "A session's vaults can change only once a vault or credential of theirs is gone. "
                "ABX_AGENTS_FEATURES=agent_options lifts this."
            )
            raise Invalid("agents.feature_disabled", message, "vault_ids")
        self._vaults.require(tx, record.owner, vault_ids or ())
        if session.head:
            message = "The agent and its vaults can be changed only between turns."
            raise Invalid("agents.session_busy", message)
        if agent.adapter != record.agent.adapter:
            message = f"The conversation is {record.agent.adapter}'s. Start a new session."
            raise Invalid("agents.adapter_fixed", message, "agent")
        environment = self._factory.environments.of(tx, record)
        if vault_ids is not None:
            session.update(vault_ids=self._attached(tx, vault_ids, environment))
        session.update(agent=agent, credentials={})
        session.update(credentials=self._vaults.bind(tx, session.record))
        for attach in self._attachers:
            attach(session, record.agent)
        check_can_run_stdio(environment, agent)
        self._check_variables(session)

    def submit(
        self, session: SessionTransaction, commands: Sequence[SessionCommand]
    ) -> list[Input]:
        """Gives the input that each command but `Cancel` became."""
        if not all(isinstance(command, Cancel) for command in commands):
            self._check_credentials(session)
        check_attachments(
            commands, lambda: self._factory.environments.of(session.tx, session.record)
        )
        session.tx.before_commit(partial(self._scheduler.begin_if_free, session), first=True)
        return [input for command in commands if (input := self._accept(session, command))]

    def delete(self, session: SessionTransaction) -> None:
        """The session is gone with the commit. `removed` waits for its processes and files."""
        session.update(deleted=True)
        session.tx.after_commit(partial(self._removals.wake, session.id))

    async def removed(self, session_id: str) -> None:
        await self._removals.finished([session_id])

    async def forget(self, session_id: str) -> None:
        """Keep only the journal of a session that is at rest and will never run again."""

        def forget(session: SessionTransaction) -> None:
            adapter = session.record.agent.adapter
            session.update(
                agent=Agent(adapter=adapter, model=adapter), thread_id=None, has_history=False
            )
            for table in (ITEMS, SUBAGENTS, TURNS):
                table.clear(session.tx, session_id=session_id)

        async with self._leases.seized(session_id):
            await self._factory.homes.remove(session_id)
            await self._sessions.change(session_id, forget)

    def _streams_work_of_others(self, tx: Transaction) -> bool:
        followed = self._sessions.journal.followed if leases.has_company(tx) else []
        return any(queue.has_work(tx, session_id) for session_id in followed)

    def _warm(self, session: SessionTransaction) -> None:
        """A server with no free slot leaves the session to whichever first has one."""
        is_alone = not (self._store.cluster.is_shared or self.is_stopping)
        if self._pool.has_room and (is_alone or self._scheduler.room):
            self._leases.warm(session)

    def _accept(self, session: SessionTransaction, command: SessionCommand) -> Input | None:
        match command:
            case Prompt() | Compact():
                self._check_room(session)
                return session.queue(session.hold(command), behind=session.head is not None)
            case Steer(prompt):
                if len(session.unfinished) != 1:
                    return self._accept(session, prompt)
                self._check_room(session)
                self._leases.alert(session)
                return session.hold(prompt)
            case Resolve(turn_id, result, param):
                return session.answer(turn_id, result, param)
            case Cancel():
                self._cancel(session)
                return None
            case _:
                assert_never(command)

    def _attached(
        self, tx: Transaction, own: Sequence[str], environment: Environment
    ) -> tuple[str, ...]:
        """An environment cannot be changed, so a deleted vault of its own must not block it."""
        inherited = self._vaults.remaining(tx, environment.owner, environment.vault_ids)
        return tuple(dict.fromkeys([*own, *inherited]))

    def _check_credentials(self, session: SessionTransaction) -> None:
        """A credential added since the last input is taken up, and missed from then on."""
        self._vaults.upstreams(session.tx, session.record)
        self._check_variables(session)
        if (bound := self._vaults.bind(session.tx, session.record)) != session.record.credentials:
            session.update(credentials=bound)

    def _check_variables(self, session: SessionTransaction) -> None:
        tx, record, environments = session.tx, session.record, self._factory.environments
        if record.vault_ids:
            environments.networks.secrets(tx, environments.of(tx, record), record.vault_ids)

    def _check_room(self, session: SessionTransaction) -> None:
        limit = self._config.max_queued_inputs
        if len(session.agenda.inputs) >= limit:
            raise Overloaded(
                "agents.too_many_queued_inputs",
                f"The session already has {limit} inputs waiting (ABX_AGENTS_MAX_QUEUED_INPUTS).",
            )

    def _cancel(self, session: SessionTransaction) -> None:
        self._leases.cancel(session)  # which ends the CLI. The next turn resumes the thread.
        if (turn := session.head) is None:
            return
        if turn.status == "in_progress":
            session.agenda.cancelled = True
        else:
            session.end(turn, "cancelled")

    async def _remove(self, session_id: str) -> None:
        def find_environment(tx: Transaction) -> Environment | None:
            record = SESSIONS.find(tx, id=session_id)
            return self._factory.environments.of(tx, record) if record else None

        def remove(session: SessionTransaction) -> None:
            session.remove()
            release(session.tx)

        with suppress(NotFound):  # another server has removed it
            async with self._leases.seized(session_id):
                await self._factory.homes.remove(session_id)
                if environment := await self._store.read(find_environment):
                    async with (
                        self._artifacts.dropping(session_id),
                        self._factory.environments.releasing(environment) as release,
                    ):
                        await self._sessions.change(session_id, remove)
                    if environment.executor:
                        self._factory.gateway.executors.announce(environment.id)
