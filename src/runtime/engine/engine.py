"""What the APIs can ask of a session: make it, feed it, change it and delete it."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self, assert_never

from agent_sandbox.runtime.domain.agents import Agent, Definition
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.content import Compact, FunctionResult, Message, Prompt
from agent_sandbox.runtime.domain.errors import Invalid, Overloaded
from agent_sandbox.runtime.domain.events import SessionCreated
from agent_sandbox.runtime.domain.records import Input, Purpose, Session, SessionState
from agent_sandbox.runtime.engine.cli import CliFactory
from agent_sandbox.runtime.engine.pool import Pool
from agent_sandbox.runtime.engine.runner import Runner
from agent_sandbox.runtime.engine.scheduler import Scheduler
from agent_sandbox.runtime.engine.transaction import SessionStore, SessionTransaction
from agent_sandbox.runtime.secrets.vaults import Vaults
from agent_sandbox.runtime.store.retries import persist
from agent_sandbox.runtime.workspaces.artifacts import Artifacts
from agent_sandbox.runtime.workspaces.environments import Environment

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Steer:
    """Joins the unfinished turn if the CLI takes it in time, and is otherwise a turn of its own."""

    prompt: Prompt


@dataclass(frozen=True, slots=True)
class Resolve:
    turn_id: str
    result: FunctionResult
    param: str  # where the request has it, in case no such call is waiting


@dataclass(frozen=True, slots=True)
class Cancel:
    """Cancels the head turn, if there is one. Turns behind it still run."""


SessionCommand = Prompt | Compact | Steer | Resolve | Cancel


@dataclass(frozen=True, slots=True)
class Load:
    running: int
    queued: int
    processes: int


class Engine:
    def __init__(
        self,
        config: Config,
        books: SessionStore,
        outfit: CliFactory,
        vaults: Vaults,
        artifacts: Artifacts,
    ) -> None:
        self._config = config
        self._books = books
        self._records = books.records
        self._after_commit = books.database.after_commit
        self._outfit = outfit
        self._vaults = vaults
        self._artifacts = artifacts
        self._pool = Pool(config, outfit)
        runner = Runner(config, books, self._pool, outfit.environments, artifacts)
        self._scheduler = Scheduler(books, runner, min(config.max_turns, config.max_processes))
        self._removals: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        for purpose in ("agents", "responses"):
            for session in self._records.sessions.all(purpose=purpose, status="in_progress"):
                self._scheduler.wake(session.id)
        for session in self._records.sessions.all(purpose="deleted"):
            self._start_removal(session)
        return self

    async def __aexit__(self, *_: object) -> None:
        for removal in self._removals:
            removal.cancel()  # the next start finishes it
        await self._scheduler.close()
        await self._pool.close()

    def wind_down(self) -> None:
        """The server is about to stop. A turn that began now would be lost; queued, it is kept."""
        self._scheduler.wind_down()

    @property
    def load(self) -> Load:
        count = partial(self._records.turns.count, ended=False, subagent_id=None)
        unfinished = sum(count(session_id=id) for id in self._scheduler.sessions)
        running = self._scheduler.running
        return Load(running, max(0, unfinished - running), len(self._pool))

    def create(
        self,
        *,
        owner: str,
        purpose: Purpose,
        agent: Agent,
        environment: Environment,
        definition_id: str | None = None,
        vault_ids: Sequence[str] = (),
        metadata: Mapping[str, str] | None = None,
    ) -> Session:
        vault_ids = tuple(dict.fromkeys([*vault_ids, *environment.vault_ids]))
        session = Session(
            id=Session.new_id(),
            owner=owner,
            purpose=purpose,
            agent_id=definition_id or Definition.new_id(),
            agent=agent,
            from_definition=definition_id is not None,
            environment_id=environment.id,
            vault_ids=vault_ids,
            credentials=self._vaults.bind(owner, vault_ids, agent.mcp_tools),
            metadata=dict(metadata or {}),
            state=SessionState(last_active_at=time.time()),
        )
        with self._books.database.transaction():
            self._records.sessions.put(session)
            self._books.journal.append(session, SessionCreated(session.state))
            self._after_commit(partial(self._pool.warm, session))
        return session

    def reconfigure(self, session: Session, agent: Agent, vault_ids: Sequence[str]) -> Session:
        """Takes effect from the next turn; the conversation goes on."""
        with self._books.ledger(session.id) as ledger:
            if ledger.head:
                message = "The agent and its vaults can be changed only between turns."
                raise Invalid("agents.session_busy", message)
            if agent.adapter != session.agent.adapter:
                message = f"The conversation is {session.agent.adapter}'s. Start a new session."
                raise Invalid("agents.adapter_fixed", message, "agent")
            environment = self._outfit.environments.get(session.owner, session.environment_id)
            vault_ids = tuple(dict.fromkeys([*vault_ids, *environment.vault_ids]))
            credentials = self._vaults.bind(session.owner, vault_ids, agent.mcp_tools)
            ledger.update(agent=agent, vault_ids=vault_ids, credentials=credentials)
        return ledger.session

    def submit(self, session: Session, orders: Sequence[SessionCommand]) -> list[Input]:
        """Accept all the orders or none. Gives the input that each but `Cancel` became."""
        with self._books.ledger(session.id) as ledger:
            if not all(isinstance(order, Cancel) for order in orders):
                self._check_credentials(ledger)
            inputs = [input for order in orders if (input := self._accept(ledger, order))]
            if ledger.session.status == "in_progress":
                self._after_commit(partial(self._scheduler.wake, session.id))
        return inputs

    def delete(self, session: Session) -> asyncio.Task[None]:
        """The session is gone at once. The task ends when its processes and files are too."""
        with self._books.ledger(session.id) as ledger:
            ledger.update(purpose="deleted")
        return self._start_removal(session)

    async def forget(self, session: Session) -> None:
        """Keep only the journal of a session that is at rest and will never run again."""
        await self._pool.stop(session.id)
        await self._outfit.homes.remove(session.id)
        with self._books.ledger(session.id) as ledger:
            bare = Agent(adapter=session.agent.adapter, model=session.agent.adapter)
            ledger.update(agent=bare, thread_id=None, has_history=False)
            for table in (self._records.items, self._records.subagents, self._records.turns):
                table.clear(session_id=session.id)

    def _accept(self, ledger: SessionTransaction, order: SessionCommand) -> Input | None:
        match order:
            case Prompt() | Compact():
                self._check_room(ledger)
                return ledger.queue(ledger.hold(order), behind=ledger.head is not None)
            case Steer(prompt):
                if self._unfinished(ledger) != 1:
                    return self._accept(ledger, prompt)
                self._check_room(ledger)
                input = ledger.hold(prompt)
                message = Message(tuple(part for each in prompt.messages for part in each.parts))
                self._after_commit(partial(self._offer, input, message))
                return input
            case Resolve(turn_id, result, param):
                return ledger.answer(turn_id, result, param)
            case Cancel():
                self._cancel(ledger)
                return None
            case _:
                assert_never(order)

    def _check_credentials(self, ledger: SessionTransaction) -> None:
        """A credential added since the last input is taken up, and missed from then on."""
        session = ledger.session
        self._books.secrets.upstreams(session)
        tools = session.agent.mcp_tools
        bound = self._vaults.bind(session.owner, session.vault_ids, tools, session.credentials)
        if bound != session.credentials:
            ledger.update(credentials=bound)

    def _unfinished(self, ledger: SessionTransaction) -> int:
        id = ledger.session.id
        return self._records.turns.count(session_id=id, ended=False, subagent_id=None)

    def _check_room(self, ledger: SessionTransaction) -> None:
        limit = self._config.max_queued_inputs
        if self._records.inputs.count(session_id=ledger.session.id) >= limit:
            raise Overloaded(
                "agents.too_many_queued_inputs",
                f"The session already has {limit} inputs waiting (ABX_AGENTS_MAX_QUEUED_INPUTS).",
            )

    def _offer(self, steer: Input, message: Message) -> None:
        cli = self._pool.get(steer.session_id)
        if cli and cli.steerable and not cli.stopping:
            cli.conversation.steer(steer.id, message)

    def _cancel(self, ledger: SessionTransaction) -> None:
        session_id, turn = ledger.session.id, ledger.head
        if turn is None:
            return
        # Only ending the process is sure to end every command; the next turn resumes the thread.
        if (cli := self._pool.get(session_id)) and cli.activity:
            self._after_commit(cli.stop)
        if self._scheduler.is_running(session_id):
            self._after_commit(partial(self._scheduler.cancel, session_id, turn.id))
        else:
            ledger.end(turn, "cancelled")

    def _start_removal(self, session: Session) -> asyncio.Task[None]:
        removal = asyncio.create_task(persist(log, partial(self._remove, session)))
        self._removals.add(removal)
        removal.add_done_callback(self._removals.discard)
        return removal

    async def _remove(self, session: Session) -> None:
        await self._scheduler.dismiss(session.id)
        await self._pool.stop(session.id)
        await self._outfit.homes.remove(session.id)
        sessions = self._records.sessions
        with self._books.database.transaction():
            sessions.delete(session)
            self._artifacts.drop(session.id)
            if not sessions.find(environment_id=session.environment_id):
                self._outfit.environments.release(session.owner, session.environment_id)
            self._books.journal.wake(session.id)
