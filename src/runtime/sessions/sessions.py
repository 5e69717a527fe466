"""What the Agents API can ask of a session."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import UNSET, UnsetType

from agent_sandbox.runtime.budgets.expiry import Expiry
from agent_sandbox.runtime.budgets.spending import Spending
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.ids import is_id
from agent_sandbox.runtime.domain.memory import HistoryStore
from agent_sandbox.runtime.domain.outcomes import Evaluation, Outcome
from agent_sandbox.runtime.domain.paging import Page, Window, bad_cursor, first_page
from agent_sandbox.runtime.domain.records import (
    Activity,
    Connection,
    Input,
    Item,
    Receipt,
    Session,
    Subagent,
    Turn,
)
from agent_sandbox.runtime.engine import (
    Cancel,
    Engine,
    SessionCommand,
    SessionSpec,
    SessionTransaction,
)
from agent_sandbox.runtime.gateway.prices import Price
from agent_sandbox.runtime.outcomes.evaluations import (
    EVALUATIONS,
    OUTCOMES,
    ClearOutcome,
    GradedSession,
    SetOutcome,
)
from agent_sandbox.runtime.sessions.overview import Overview, overview_of
from agent_sandbox.runtime.sessions.summaries import summarise
from agent_sandbox.runtime.sessions.timeline import Timeline, timeline_of
from agent_sandbox.runtime.sessions.unfinished import before_open_items, waiting_inputs
from agent_sandbox.runtime.store import session_search
from agent_sandbox.runtime.store.idempotency import keep
from agent_sandbox.runtime.store.journal import Batch, Journal
from agent_sandbox.runtime.store.labels import sessions_having
from agent_sandbox.runtime.store.memory import enrolled_sessions
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.tables import ITEMS, SESSIONS, SUBAGENTS, TURNS
from agent_sandbox.runtime.workspaces.environments import Environments
from agent_sandbox.runtime.workspaces.records import (
    Environment,
    EnvironmentReference,
    EnvironmentSpec,
)

_LIMIT = "spend_control.limit"

InputEvent = SessionCommand | SetOutcome | ClearOutcome


class SessionView(NamedTuple):
    session: Session
    environment: Environment
    outcome: Outcome | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """`None` removes a limit, and `UNSET` leaves it as it is."""

    cents: int | UnsetType | None = UNSET
    inactive_minutes: int | UnsetType | None = UNSET


NO_CHANGE = Limits()


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionUpdate:
    """`None` leaves a part as it is."""

    agent: Callable[[Agent], Agent] | None = None
    vault_ids: Sequence[str] | None = None
    metadata: Mapping[str, str] | None = None
    limits: Limits = NO_CHANGE


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionFilter:
    metadata: Mapping[str, str]
    agent_id: str | None
    activity: Activity | None
    query: str


class Sessions:
    def __init__(
        self,
        store: Store,
        journal: Journal,
        engine: Engine,
        environments: Environments,
        spending: Spending,
        expiry: Expiry,
    ) -> None:
        self._store = store
        self._journal = journal
        self._engine = engine
        self._environments = environments
        self._spending = spending
        self._expiry = expiry
        engine.observe(summarise)

    async def create(
        self,
        spec: SessionSpec,
        environment: EnvironmentSpec | EnvironmentReference,
        commands: Sequence[InputEvent],
        receipt: Receipt | None,
        limits: Limits = NO_CHANGE,
    ) -> str:
        """Gives the session's id."""
        price = await self._spending.price(spec.agent, _LIMIT) if limits.cents else None
        if price:
            await self._check_graders(spec.agent, commands)

        def create(tx: Transaction) -> str:
            session = self._engine.create(tx, spec, provide(tx))
            self._limit(session, limits, price)
            self._submit(session, commands)
            keep(tx, receipt, session.id, session_id=session.id)
            return session.id

        async with self._environments.providing(spec.owner, environment, spec.vault_ids) as provide:
            return await self._store.run(create)

    async def submit(
        self, owner: str, id: str, commands: Sequence[InputEvent], receipt: Receipt | None
    ) -> None:
        """Accept all the commands or none."""
        if any(isinstance(command, SetOutcome) for command in commands):
            record = (await self.get(owner, id)).session
            if _has_limit(record):
                await self._check_graders(record.agent, commands)

        def submit(tx: Transaction) -> None:
            session = self._open(tx, owner, id)
            keep(tx, receipt, id, session_id=id)
            self._submit(session, commands)

        await self._store.run(submit)

    async def update(self, owner: str, id: str, update: SessionUpdate) -> SessionView:
        price = await self._price_after(owner, id, update)

        def apply(tx: Transaction) -> SessionView:
            session = self._open(tx, owner, id)
            before = session.record
            if update.agent or update.vault_ids is not None:
                agent = session.record.agent
                changed = update.agent(agent) if update.agent else agent
                self._engine.reconfigure(session, changed, update.vault_ids)
            if update.metadata is not None:
                session.update(metadata=dict(update.metadata))
            self._limit(session, update.limits, price)
            session_search.index(tx, session.record, before)
            return self._view(tx, session.record)

        return await self._store.run(apply)

    async def delete(self, owner: str, id: str) -> None:
        def delete(tx: Transaction) -> None:
            session = self._open(tx, owner, id)
            self._engine.delete(session)
            GradedSession(self._engine, session).interrupt()

        await self._store.run(delete)
        self._spending.forget(id)
        await self._engine.removed(id)

    async def get(self, owner: str, id: str) -> SessionView:
        return (await self.position(owner, id))[0]

    async def position(self, owner: str, id: str) -> tuple[SessionView, int]:
        """The session, and the number of its latest event."""

        def read(tx: Transaction) -> tuple[SessionView, int]:
            session, last = self._journal.head(tx, id) or (None, 0)
            return self._view(tx, _visible(session, owner)), last

        return await self._store.read(read)

    async def cursors(self, owner: str, id: str) -> tuple[int, int]:
        """The latest event, and the one after which a replay has all text still in progress."""

        def read(tx: Transaction) -> tuple[int, int]:
            session, last = self._journal.head(tx, id) or (None, 0)
            return last, before_open_items(tx, self._journal, _visible(session, owner).id, last)

        return await self._store.read(read)

    async def waiting(self, session: Session, window: Window) -> Page[Input]:
        """An input soon leaves the list, and its id is still a cursor."""
        if window.after is not None and not is_id(window.after, Input.PREFIX):
            raise bad_cursor()
        inputs = await self._store.read(lambda tx: waiting_inputs(tx, self._engine, session))
        ascending, after = window.order == "asc", window.after
        inputs = [i for i in inputs if not after or (i.id > after if ascending else i.id < after)]
        return first_page(inputs if ascending else inputs[::-1], window.limit)

    async def timelines(self, session: Session, window: Window) -> Page[Timeline]:
        def read(tx: Transaction) -> Page[Timeline]:
            page = TURNS.page(tx, window, session_id=session.id, subagent_id=None)
            return Page([timeline_of(tx, turn) for turn in page.entries], page.has_more)

        return await self._store.read(read)

    async def overview(self, owner: str, step: int, count: int, utc_offset: int) -> Overview:
        return await self._store.read(lambda tx: overview_of(tx, owner, step, count, utc_offset))

    async def page(self, owner: str, window: Window, only: SessionFilter) -> Page[SessionView]:
        def read(tx: Transaction) -> Page[SessionView]:
            where: dict[str, str | bool] = {"owner": owner, "purpose": "agents", "deleted": False}
            if only.agent_id is not None:
                where["agent_id"] = only.agent_id
            if only.activity:
                where["activity"] = only.activity
            page = sessions_having(tx, window, only.metadata, where, only.query)
            return Page([self._view(tx, session) for session in page.entries], page.has_more)

        return await self._store.read(read)

    async def enrolled_in(self, history: HistoryStore, window: Window) -> Page[SessionView]:
        def read(tx: Transaction) -> Page[SessionView]:
            page = enrolled_sessions(tx, history.id, window)
            return Page([self._view(tx, session) for session in page.entries], page.has_more)

        return await self._store.read(read)

    async def connection(self, environment: Environment) -> Connection | None:
        """The state of its executor, which the environment's one session keeps."""
        if environment.executor is None:
            return None
        session = await self._store.read(
            lambda tx: SESSIONS.find(tx, environment_id=environment.id)
        )
        return session.state.connection if session else "disconnected"

    def follow(self, session: Session, after: int) -> AsyncGenerator[Batch]:
        return self._journal.follow(session.id, after)

    async def turn(self, session: Session, id: str, subagent_id: str | None) -> Turn:
        where = {"session_id": session.id, "subagent_id": subagent_id}
        return await self._store.read(lambda tx: TURNS.get(tx, session.owner, id, None, **where))

    async def turns(self, session: Session, window: Window, subagent_id: str | None) -> Page[Turn]:
        where = {"session_id": session.id, "subagent_id": subagent_id}
        return await self._store.read(lambda tx: TURNS.page(tx, window, **where))

    async def ended_turns(self, session: Session, window: Window) -> Page[tuple[Turn, int]]:
        """The session's own, each with the number of its items."""

        def read(tx: Transaction) -> Page[tuple[Turn, int]]:
            page = TURNS.page(tx, window, session_id=session.id, subagent_id=None, ended=True)
            counted = [(turn, ITEMS.count(tx, turn_id=turn.id)) for turn in page.entries]
            return Page(counted, page.has_more)

        return await self._store.read(read)

    async def items(self, session: Session, window: Window, subagent_id: str | None) -> Page[Item]:
        where = {"session_id": session.id, "subagent_id": subagent_id}
        return await self._store.read(lambda tx: ITEMS.page(tx, window, **where))

    async def items_of(self, turn: Turn, window: Window) -> Page[Item]:
        return await self._store.read(lambda tx: ITEMS.page(tx, window, turn_id=turn.id))

    async def subagents(self, session: Session) -> list[Subagent]:
        return await self._store.read(lambda tx: SUBAGENTS.all(tx, session_id=session.id))

    async def subagent(self, session: Session, cli_id: str) -> Subagent:
        where = {"session_id": session.id, "cli_id": cli_id}
        if subagent := await self._store.read(lambda tx: SUBAGENTS.find(tx, **where)):
            return subagent
        raise NotFound.resource(Subagent.NOUN)

    async def outcome(self, session: Session, id: str) -> Outcome:
        where = {"session_id": session.id}
        return await self._store.read(lambda tx: OUTCOMES.get(tx, session.owner, id, None, **where))

    async def evaluations(self, outcome: Outcome, window: Window) -> Page[Evaluation]:
        where = {"session_id": outcome.session_id, "outcome_id": outcome.id}
        return await self._store.read(lambda tx: EVALUATIONS.page(tx, window, **where))

    async def evaluation(self, outcome: Outcome, id: str) -> Evaluation:
        owner, where = outcome.owner, {"outcome_id": outcome.id}
        return await self._store.read(lambda tx: EVALUATIONS.get(tx, owner, id, None, **where))

    async def _price_after(self, owner: str, id: str, update: SessionUpdate) -> Price | None:
        """Refuses an update that would leave a budget which cannot be kept."""
        cents = update.limits.cents
        if cents is None or not (cents or update.agent):
            return None
        session, _, outcome = await self.get(owner, id)
        if not (cents or _has_limit(session)):
            return None
        if cents and outcome:
            await self._spending.price(Agent(adapter=outcome.adapter, model=outcome.model), _LIMIT)
        agent = update.agent(session.agent) if update.agent else session.agent
        return await self._spending.price(agent, _LIMIT if cents else "agent")

    async def _check_graders(self, agent: Agent, events: Sequence[InputEvent]) -> None:
        for event in events:
            if isinstance(event, SetOutcome):
                grader = Agent(adapter=event.adapter or agent.adapter, model=event.model)
                await self._spending.price(grader, f"{event.param}.outcome.model")

    def _limit(self, session: SessionTransaction, limits: Limits, price: Price | None) -> None:
        if limits.cents and price:
            self._spending.set_limit(session, limits.cents, price)
        elif limits.cents is None:
            self._spending.remove_limit(session)
        if limits.inactive_minutes is not UNSET:
            self._expiry.set(session, limits.inactive_minutes)

    def _submit(self, session: SessionTransaction, events: Sequence[InputEvent]) -> None:
        graded = GradedSession(self._engine, session)
        for event in events:
            match event:
                case SetOutcome():
                    graded.set(event, self._environments.of(session.tx, session.record))
                case ClearOutcome():
                    graded.clear()
                case Cancel():
                    graded.interrupt()
                    self._engine.submit(session, [event])
                case _:
                    self._engine.submit(session, [event])

    def _open(self, tx: Transaction, owner: str, id: str) -> SessionTransaction:
        session = self._engine.open(tx, id)
        _visible(session.record, owner)
        return session

    def _view(self, tx: Transaction, session: Session) -> SessionView:
        state = session.state.outcome
        outcome = OUTCOMES.get(tx, session.owner, state.id) if state else None
        return SessionView(session, self._environments.of(tx, session), outcome)


def _has_limit(session: Session) -> bool:
    return bool(session.state.spend and session.state.spend.limit)


def _visible(session: Session | None, owner: str) -> Session:
    if session is None or (session.owner, session.purpose) != (owner, "agents") or session.deleted:
        raise NotFound.resource(Session.NOUN)
    return session
