"""A SQLAlchemy Core statement, compiled once for each database and then run on the bare driver.

SQLAlchemy's own `execute` costs ten times what SQLite takes to run the statement.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Dialect, Insert, Table, TableClause
from sqlalchemy.sql.compiler import SQLCompiler

Values = Mapping[str, object]


class Compiled(NamedTuple):
    sql: str
    names: list[str]  # of its parameters, in order
    constants: Values
    inserts_into: TableClause | None

    def arguments(self, values: Values) -> list[object]:
        if not (constants := self.constants):
            return [values[name] for name in self.names]
        return [constants[name] if name in constants else values[name] for name in self.names]


class Statement:
    """Its parameters are `bindparam`s, or the columns of an insert."""

    def __init__(self, clause: ClauseElement | Callable[[Dialect], ClauseElement]) -> None:
        self._clause = clause
        self._compiled: dict[str, Compiled] = {}

    def on(self, dialect: Dialect) -> Compiled:
        if dialect.name not in self._compiled:
            clause = self._clause(dialect) if callable(self._clause) else self._clause
            compiled = clause.compile(dialect=dialect)
            assert isinstance(compiled, SQLCompiler)
            constants = {n: value for n, value in compiled.params.items() if value is not None}
            names = compiled.positiontup or []
            table = clause.table if isinstance(clause, Insert) else None
            self._compiled[dialect.name] = Compiled(str(compiled), names, constants, table)
        return self._compiled[dialect.name]


def upsert(table: Table) -> Statement:
    """Inserts a row, or replaces the one that has its key."""

    def build(dialect: Dialect) -> Any:
        insert = import_module(f"sqlalchemy.dialects.{dialect.name}").insert(table)
        changes = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
        return insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)

    return Statement(build)
