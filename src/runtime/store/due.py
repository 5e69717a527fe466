"""Finds the work that is due, among that of every owner. No query reads what is not."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import NamedTuple

import sqlalchemy as sa

from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.schema import metadata, sessions
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Store, Transaction

LONGEST_SLEEP_SECONDS = 30
"""A timer knows nothing of a clock that is set, a machine that sleeps, or another server."""


class Due(NamedTuple):
    at: float
    id: str
    owner: str


_deliveries, _responses, _purges, _evaluations = (
    metadata.tables[name] for name in ("deliveries", "responses", "purges", "evaluations")
)
_LANES = Statement(
    sa.select(_deliveries.c.endpoint_id, _deliveries.c.lane)
    .where(_deliveries.c.due_at.between(0, sa.bindparam("until")))  # else SQLite reads every row
    .distinct()
)
_RUNNING = _responses.c.running.is_not(None)
_UNATTENDED = Statement(
    sa.select(_responses.c.owner, _responses.c.id, _responses.c.session_id).where(
        _RUNNING,
        _responses.c.attendant.is_not(None),
        ~leases.is_living(_responses.c.attendant),
    )
)
_STATUS = sa.select(sessions.c.status).where(sessions.c.id == _responses.c.session_id)
_UNPAUSED = Statement(
    sa.select(_responses.c.session_id).where(
        _RUNNING, _STATUS.scalar_subquery() == "requires_action"
    )
)
_UNKEPT = Statement(sa.select(_purges.c.id).where(~leases.is_living(_purges.c.keeper)))
_GRADED = Statement(
    sa.select(_evaluations.c.session_id).where(
        sa.or_(_evaluations.c.status == "queued", _evaluations.c.status == "in_progress")
    )
)


def next_due(tx: Transaction, kind: type[Record], after: float = -1, **where: object) -> Due | None:
    """The record with the earliest `due_at`."""
    rows = tx.rows(_next(kind.TABLE, *where), {"after": after, **where})
    return next(map(Due._make, rows), None)


def seconds_until(due: Due | None) -> float:
    """How long to sleep before asking again. Zero if it is due."""
    wait = due.at - time.time() if due else LONGEST_SLEEP_SECONDS
    return max(0, min(wait, LONGEST_SLEEP_SECONDS))


def lanes_due(tx: Transaction, until: float) -> list[tuple[str, int]]:
    """Each endpoint and lane that has a delivery to attempt by then."""
    return [(endpoint_id, lane) for endpoint_id, lane in tx.rows(_LANES, {"until": until})]


def unattended_responses(tx: Transaction) -> list[tuple[str, str, str]]:
    """The owner, id and session of each running response whose client's server is gone."""
    return [(owner, id, of) for owner, id, of in tx.rows(_UNATTENDED, {"epoch": tx.epoch})]


def unpaused_sessions(tx: Transaction) -> list[str]:
    """Those that wait for function results, while their response has not yet ended."""
    return [id for (id,) in tx.rows(_UNPAUSED, {})]


def unkept_purges(tx: Transaction) -> list[str]:
    """The sessions whose purge no living server sees to."""
    return [id for (id,) in tx.rows(_UNKEPT, {"epoch": tx.epoch})]


def graded_sessions(tx: Transaction) -> list[str]:
    """Those with an evaluation that has not ended."""
    return [id for (id,) in tx.rows(_GRADED, {})]


@asynccontextmanager
async def exclusively(store: Store, name: str) -> AsyncIterator[bool]:
    """Holds a lease around the block. Gives False if another server has it."""
    if not store.cluster.is_shared:
        yield True
    elif await store.run(partial(leases.take, name=name)):
        try:
            yield True
        finally:
            await store.run(partial(leases.release, name=name))
    else:
        yield False


@cache
def _next(name: str, *equal: str) -> Statement:
    columns = metadata.tables[name].c
    return Statement(
        sa.select(columns.due_at, columns.id, columns.owner)
        .where(columns.due_at > sa.bindparam("after"))
        .where(*(columns[each] == sa.bindparam(each) for each in equal))
        .order_by(columns.due_at, columns.id)
        .limit(1)
    )
