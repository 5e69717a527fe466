"""Keeps each session's spend, which the gateway's meter reports."""

from collections import Counter
from contextlib import suppress
from functools import partial

from msgspec.structs import astuple, replace

from agent_sandbox.runtime.adapters.catalog import Catalog
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.budgets import CENT, Spend
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.content import Usage
from agent_sandbox.runtime.domain.errors import Invalid, NotFound, TurnFailed
from agent_sandbox.runtime.domain.events import Event, ThresholdCrossed, TurnChanged
from agent_sandbox.runtime.engine import Engine, SessionTransaction
from agent_sandbox.runtime.gateway.metering import Meter
from agent_sandbox.runtime.gateway.prices import Price
from agent_sandbox.runtime.store.store import StorageError, Store, Transaction
from agent_sandbox.runtime.store.tables import SESSIONS
from agent_sandbox.runtime.store.workers import Workers

THRESHOLDS = (50, 75, 90, 100)  # per cent

_TOPIC = "budget"
_TYPICAL_INPUT_TOKENS = 100_000  # of one call; a much longer one may have a higher price


class Spending:
    def __init__(
        self, config: Config, store: Store, engine: Engine, catalog: Catalog, meter: Meter
    ) -> None:
        self._config = config
        self._store = store
        self._engine = engine
        self._catalog = catalog
        self._meter = meter
        self._unstored: Counter[str] = Counter()  # what the store refused, by session
        self._retries = Workers(self._store_again)
        meter.accounts = self
        if store.cluster.is_shared:
            store.cluster.listen(_TOPIC, meter.begin)
            engine.observe(self._observe)

    async def recover(self) -> None:
        """Meter each session of this server's that has a budget, and forget those of others."""

        def budgeted(tx: Transaction) -> set[str]:
            return {each.id for each in SESSIONS.all(tx, holder=tx.epoch) if each.state.spend}

        if self._store.cluster.is_shared:
            await self._meter.revise(self._store.read(budgeted))

    def start(self) -> None:
        self._retries.start()

    async def close(self) -> None:
        await self._retries.close()

    async def price(self, agent: Agent, param: str) -> Price:
        """Refuses an agent whose calls could not all be counted."""
        if self._config.cli_login:
            reason = "With ABX_AGENTS_CLI_LOGIN, model calls do not pass the server."
        elif agent.web_search and agent.web_search.mode != "disabled":
            reason = "A web search has a price that tokens do not show."
        else:
            try:
                return await self._meter.price(self._catalog.model_for(agent))
            except TurnFailed as error:
                raise Invalid("agents.unmetered_model", error.failure.message, param) from None
        raise Invalid("agents.unmetered_model", f"A budget cannot be kept. {reason}", param)

    def set_limit(self, session: SessionTransaction, limit: int, price: Price) -> None:
        """A session's first limit counts its earlier tokens too, at today's `price`."""
        state = session.record.state
        if state.spend is None:
            session.tx.after_commit(partial(self._meter.begin, session.id))
            session.tx.after_commit(partial(self._store.cluster.signal, _TOPIC, session.id))
        cost = state.spend.cost if state.spend else _cost_so_far(state.usage or Usage(), price)
        _put(session, Spend(limit, cost))

    def remove_limit(self, session: SessionTransaction) -> None:
        """Its spend is still counted."""
        if spend := session.record.state.spend:
            _put(session, replace(spend, limit=None))

    def forget(self, session_id: str) -> None:
        self._meter.forget(session_id)

    async def spend(self, session_id: str) -> Spend | None:
        session = await self._store.read(lambda tx: SESSIONS.find(tx, id=session_id))
        spend = session.state.spend if session else None
        return spend and replace(spend, cost=spend.cost + self._unstored[session_id])

    async def charge(self, session_id: str, cost: int) -> None:
        try:
            await self._store.run(partial(self._add, session_id, cost))
        except StorageError:
            self._unstored[session_id] += cost
            self._retries.wake(session_id)

    def _observe(self, session: SessionTransaction, event: Event) -> None:
        """A turn can begin before the signal of its budget has come."""
        if isinstance(event, TurnChanged) and session.record.state.spend:
            self._meter.begin(session.id)

    async def _store_again(self, session_id: str) -> None:
        cost = self._unstored[session_id]
        await self._store.run(partial(self._add, session_id, cost))
        self._unstored -= Counter({session_id: cost})

    def _add(self, session_id: str, cost: int, tx: Transaction) -> None:
        with suppress(NotFound):
            session = self._engine.open(tx, session_id)
            if before := session.record.state.spend:
                after = replace(before, cost=before.cost + cost)
                if before.limit and (crossed := _threshold(after)) > _threshold(before):
                    session.append(ThresholdCrossed(crossed, before.limit))
                _put(session, after)


def _put(session: SessionTransaction, spend: Spend) -> None:
    session.update(state=replace(session.record.state, spend=spend))
    session.follow_budget()


def _threshold(spend: Spend) -> int:
    percentage = 100 * spend.cost // (spend.limit * CENT) if spend.limit else 0
    return max((each for each in THRESHOLDS if each <= percentage), default=0)


def _cost_so_far(usage: Usage, price: Price) -> int:
    calls = usage.input_tokens // _TYPICAL_INPUT_TOKENS + 1
    each = Usage(*(tokens // calls for tokens in astuple(usage)))
    cached = min(each.cached_tokens, each.input_tokens)
    return calls * price(replace(each, cached_tokens=cached, cache_write_tokens=0), None)
