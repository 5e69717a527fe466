"""Work that one server at a time may do. It is held while that server's own lease lasts."""

import sqlalchemy as sa

from agent_sandbox.runtime.store.schema import leases, servers
from agent_sandbox.runtime.store.statement import Statement, upsert
from agent_sandbox.runtime.store.store import Transaction


def is_living(holder: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
    """For a statement that is given the transaction's `epoch`."""
    return sa.or_(holder == sa.bindparam("epoch"), holder.in_(sa.select(servers.c.epoch)))


NOW = sa.func.date_part("epoch", sa.func.clock_timestamp())
"""PostgreSQL's clock, in seconds."""

_IS_IT = leases.c.name == sa.bindparam("name")
_LIVING = Statement(sa.select(servers.c.epoch))
_HOLDER = Statement(sa.select(leases.c.holder).where(_IS_IT, is_living(leases.c.holder)))
_TAKE = upsert(leases)
_RELEASE = Statement(leases.delete().where(_IS_IT, leases.c.holder == sa.bindparam("epoch")))
_LAPSED = Statement(sa.select(leases.c.name, leases.c.holder).where(~is_living(leases.c.holder)))


def living(tx: Transaction) -> set[int]:
    """The epochs of the servers that may still be at work, this one included."""
    return {tx.epoch, *(epoch for (epoch,) in tx.rows(_LIVING, {}))}


def has_company(tx: Transaction) -> bool:
    """Whether another server may be at work."""
    return len(living(tx)) > 1


def holder(tx: Transaction, name: str) -> int | None:
    rows = tx.rows(_HOLDER, {"name": name, "epoch": tx.epoch})
    return rows[0][0] if rows else None


def take(tx: Transaction, name: str) -> bool:
    """False if another living server holds it."""
    tx.lock(f"lease {name}")
    if (found := holder(tx, name)) is None:
        tx.write(_TAKE, {"name": name, "holder": tx.epoch})
    return found in (None, tx.epoch)


def release(tx: Transaction, name: str) -> None:
    """Does nothing unless this server holds it."""
    tx.write(_RELEASE, {"name": name, "epoch": tx.epoch})


def sweep(tx: Transaction) -> None:
    """Delete the rows of servers that are gone."""
    for name, epoch in sorted(map(tuple, tx.rows(_LAPSED, {"epoch": tx.epoch}))):
        tx.write(_RELEASE, {"name": name, "epoch": epoch})
