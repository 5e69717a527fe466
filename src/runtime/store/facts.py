"""Values that are stored once, and never change."""

import sqlalchemy as sa

from agent_sandbox.runtime.store.schema import facts
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction

KEY = "key"
"""The fact that shows which secret key has sealed the state."""

DIRECTORY = "directory"
"""The fact that ties a PostgreSQL database to the state directory that is marked with it."""

VALUE = sa.select(facts.c.value).where(facts.c.name == sa.bindparam("name"))

_READ = Statement(VALUE)
_ADD = Statement(facts.insert())


def fact(tx: Transaction, name: str) -> str | None:
    rows = tx.rows(_READ, {"name": name})
    return rows[0][0] if rows else None


def add(tx: Transaction, name: str, value: str) -> None:
    tx.write(_ADD, {"name": name, "value": value})
