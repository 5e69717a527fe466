"""Keeps a log of records from growing."""

from functools import cache

import sqlalchemy as sa

from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.store.schema import metadata
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.table import Shape, conditions, shape_of


def keep_latest(tx: Transaction, kind: type[Record], count: int, **where: str) -> None:
    """Of the records that match, remove all others."""
    tx.write(_trim(kind.TABLE, shape_of(where), count), where)


@cache
def _trim(name: str, shape: Shape, count: int) -> Statement:
    table = metadata.tables[name]
    rows = table.alias()
    ids = sa.select(rows.c.id).where(*conditions(rows, shape)).order_by(rows.c.id.desc())
    first_to_go = ids.offset(count).limit(1).scalar_subquery()
    return Statement(table.delete().where(*conditions(table, shape), table.c.id <= first_to_go))
