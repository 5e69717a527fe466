"""The service's one queue of turns. It is a few columns of the sessions' own rows."""

from typing import Literal, NamedTuple

import sqlalchemy as sa

from agent_sandbox.runtime.store.leases import is_living
from agent_sandbox.runtime.store.schema import metadata, sessions
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction

Line = Literal["follow_up", "backlog"]
"""Where a turn waits. A follow-up goes on with a conversation, so somebody is likely waiting."""

Stage = Line | Literal["running"]


class Demand(NamedTuple):
    """What one owner runs on all servers, and whether it has turns that this one could begin."""

    owner: str
    running: int
    has_follow_up: bool
    has_backlog: bool


class Waiting(NamedTuple):
    session_id: str
    since: float


_row = sessions.c
_environments = metadata.tables["environments"].c
_EPOCH = sa.bindparam("epoch", type_=sa.BigInteger)
_IS_SET_UP = ~sa.exists().where(
    _environments.id == _row.environment_id, _environments.status == "pending"
)
_IS_OPEN_TO_US = sa.and_(sa.or_(_row.holder.is_(None), _row.holder == _EPOCH), _IS_SET_UP)
_IS_BUSY = _row.stage.is_not(None)


def _demands() -> sa.Select[str, int, bool, bool]:
    """It steps through the index from owner to owner, so a long queue costs no more."""
    first = sa.select(sa.func.min(_row.owner).label("owner")).where(_IS_BUSY)
    owners = first.cte("owners", recursive=True)
    following = first.where(_row.owner > owners.c.owner).correlate(owners).scalar_subquery()
    owners = owners.union_all(
        sa.select(following).select_from(owners).where(owners.c.owner.is_not(None))
    )
    theirs = _row.owner == owners.c.owner
    running = sa.select(sa.func.count()).where(theirs, _row.stage == "running").scalar_subquery()
    follow_up, backlog = (
        sa.exists().where(theirs, _row.stage == line, _IS_OPEN_TO_US)
        for line in ("follow_up", "backlog")
    )
    return sa.select(owners.c.owner, running, follow_up, backlog).where(owners.c.owner.is_not(None))


_DEMANDS = Statement(_demands())
_WAITING = sa.select(_row.id, _row.stage_at).order_by(_row.stage_at)
_FIRST = Statement(
    _WAITING.where(_row.owner == sa.bindparam("owner"), _row.stage == sa.bindparam("line"))
    .where(_row.stage_at > sa.bindparam("after"), _IS_OPEN_TO_US)
    .limit(1)
    .with_for_update(skip_locked=True, of=sessions)
)
_ELSEWHERE = Statement(
    _WAITING.where(_row.holder != _EPOCH, _row.stage != "running", _IS_SET_UP).limit(
        sa.bindparam("limit", type_=sa.Integer)
    )
)
_LENGTH = Statement(sa.select(sa.func.sum(_row.queued)).where(_IS_BUSY))
_HAS_WORK = Statement(sa.select(_row.id).where(_row.id == sa.bindparam("id"), _IS_BUSY))
_HELD = Statement(sa.select(_row.id).where(_row.holder == _EPOCH))
_ORPHANS = Statement(sa.select(_row.id).where(_row.holder.is_not(None), ~is_living(_row.holder)))


def demands(tx: Transaction) -> list[Demand]:
    return list(map(Demand._make, tx.rows(_DEMANDS, {"epoch": tx.epoch})))


def take_first(tx: Transaction, owner: str, line: Line, after: float) -> Waiting | None:
    """Locks the session's row, and passes over those that are locked."""
    values = {"owner": owner, "line": line, "after": after, "epoch": tx.epoch}
    return next(map(Waiting._make, tx.rows(_FIRST, values)), None)


def waiting_elsewhere(tx: Transaction, limit: int) -> list[Waiting]:
    """Those that wait for a slot of the server that has their CLI, the oldest first."""
    return list(map(Waiting._make, tx.rows(_ELSEWHERE, {"epoch": tx.epoch, "limit": limit})))


def length(tx: Transaction) -> int:
    """The turns that wait for a slot, or behind one that has or awaits a slot."""
    return int(tx.rows(_LENGTH, {})[0][0] or 0)


def has_work(tx: Transaction, session_id: str) -> bool:
    return bool(tx.rows(_HAS_WORK, {"id": session_id}))


def held(tx: Transaction) -> list[str]:
    return [id for (id,) in tx.rows(_HELD, {"epoch": tx.epoch})]


def orphans(tx: Transaction) -> list[str]:
    """The sessions of servers that are gone."""
    return [id for (id,) in tx.rows(_ORPHANS, {"epoch": tx.epoch})]
