"""Finds the executors whose sockets have ended with their server."""

import sqlalchemy as sa

from agent_sandbox.runtime.store.leases import is_living
from agent_sandbox.runtime.store.schema import metadata
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction

_executors = metadata.tables["executors"]
_holder = _executors.c.holder
_ORPHANS = Statement(sa.select(_executors.c.id).where(_holder.is_not(None), ~is_living(_holder)))


def of_dead_servers(tx: Transaction) -> list[str]:
    return [id for (id,) in tx.rows(_ORPHANS, {"epoch": tx.epoch})]
