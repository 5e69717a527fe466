"""Typed records in a table of `schema.py`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any, Generic, Literal, TypeVar

import msgspec
import sqlalchemy as sa

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.ids import is_id
from agent_sandbox.runtime.domain.paging import Page, Window, bad_cursor
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.pacing import large_json
from agent_sandbox.runtime.pacing.slices import SLICE
from agent_sandbox.runtime.store.schema import metadata
from agent_sandbox.runtime.store.statement import Statement, Values, upsert
from agent_sandbox.runtime.store.store import Transaction

R = TypeVar("R", bound=Record)

Where = Mapping[str, str | int | None]
Shape = tuple[tuple[str, bool], ...]
"""The columns that a query filters on, and whether each must be null."""

PAGE_BYTES = 16 * 1024 * 1024
"""A page of very large records ends early, so that no list can take all memory."""

_SMALL_BYTES = 64 * 1024
HEAVY_BYTES = 1024 * 1024  # SQLite writes as much in 2 ms
_LARGE_BYTES = 8 * HEAVY_BYTES


class Table(Generic[R]):
    """Keyword arguments name columns, and keep the rows in which those have the given values."""

    def __init__(self, kind: type[R]) -> None:
        self._kind = kind
        self._table = metadata.tables[kind.TABLE]
        self._columns = [column.name for column in self._table.columns if column.name != "body"]
        self._upsert = upsert(self._table)
        self._decoder = msgspec.json.Decoder(kind)

    def put(self, tx: Transaction, record: R) -> R:
        self.put_all(tx, [record])
        return record

    def put_all(self, tx: Transaction, records: Sequence[R]) -> None:
        write_rows(tx, self._upsert, map(self.row, records))

    def get(
        self, tx: Transaction, owner: str, id: str, param: str | None = None, **where: Any
    ) -> R:
        """Another owner's record is as absent as one that never was."""
        return self._required(self.find(tx, owner=owner, id=id, **where), param)

    def take(
        self, tx: Transaction, owner: str, id: str, param: str | None = None, **where: Any
    ) -> R:
        """`get`, for a record that no other transaction may change until this one ends."""
        found = self._select(tx, {"owner": owner, "id": id, **where}, lock="change")
        return self._required(found[0] if found else None, param)

    def find(self, tx: Transaction, **where: Any) -> R | None:
        """The first match."""
        return next(iter(self._select(tx, where, only="first")), None)

    def last(self, tx: Transaction, **where: Any) -> R | None:
        return next(iter(self._select(tx, where, only="last")), None)

    def all(self, tx: Transaction, **where: Any) -> list[R]:
        """In the order of their ids."""
        return self._select(tx, where)

    def pin_all(self, tx: Transaction, **where: Any) -> list[R]:
        """`all`, for records that no other transaction may delete until this one ends."""
        return self._select(tx, where, lock="deletion")

    def count(self, tx: Transaction, **where: Any) -> int:
        return int(tx.rows(_aggregation(self._table, None, shape_of(where)), where)[0][0])

    def total(self, tx: Transaction, column: str, **where: Any) -> int:
        return int(tx.rows(_aggregation(self._table, column, shape_of(where)), where)[0][0] or 0)

    def page(self, tx: Transaction, window: Window, **where: Any) -> Page[R]:
        statement = _page(self._table, shape_of(where), window.order, window.after is not None)
        return self.read_page(tx, statement, window, where)

    def read_page(
        self, tx: Transaction, statement: Statement, window: Window, where: Where
    ) -> Page[R]:
        """Run a statement that `paged` has made."""
        if window.after is not None and not is_id(window.after, self._kind.PREFIX):
            raise bad_cursor(window.param)
        rows = tx.rows(statement, {**where, "after": window.after, "limit": window.limit + 1})
        bodies = within(PAGE_BYTES, rows[: window.limit], partial(self.large_body, tx))
        return Page([self.decode(body) for body in bodies], len(rows) > len(bodies))

    def delete(self, tx: Transaction, record: R) -> None:
        """Remove a caller's record, and all that hangs on it."""
        tx.has_deleted = tx.is_heavy = True
        self.clear(tx, id=record.id)

    def clear(self, tx: Transaction, **where: Any) -> None:
        """Remove every match. Unlike with `delete`, copies may stay in SQLite's log for a while."""
        tx.is_heavy |= "id" not in where
        tx.write(_deletion(self._table, shape_of(where)), where)

    def row(self, record: R) -> dict[str, object]:
        row = {column: getattr(record, column) for column in self._columns}
        row["body"] = large_json.encode(record)
        return row

    def decode(self, body: large_json.Data) -> R:
        return large_json.decode(body, self._decoder)

    def large_body(self, tx: Transaction, id: str) -> bytes:
        return large_body(tx, _body(self._table), {"id": id})

    def _required(self, record: R | None, param: str | None) -> R:
        if record is None:
            raise NotFound.resource(self._kind.NOUN, param)
        return record

    def _select(
        self, tx: Transaction, where: Where, only: "_Only" = None, lock: "_Lock" = None
    ) -> list[R]:
        statement = _selection(self._table, shape_of(where), only, lock)
        rows = tx.rows(statement, where)
        bodies = (body or self.large_body(tx, id) for id, body in rows)
        return [self.decode(body) for body in bodies if body]


def shape_of(where: Where) -> Shape:
    return tuple([(name, value is None) for name, value in where.items()])


def conditions(table: sa.FromClause, shape: Shape) -> list[sa.ColumnElement[bool]]:
    return [
        table.c[name].is_(None) if null else table.c[name] == sa.bindparam(name)
        for name, null in shape
    ]


def if_small(body: sa.ColumnElement[bytes], size: int = _SMALL_BYTES) -> sa.ColumnElement[bytes]:
    """Null in the place of a large body, which `within` then fetches if there is room for it."""
    return sa.case((sa.func.length(body) <= size, body))


def large_body(tx: Transaction, statement: Statement, key: Values) -> bytes:
    """One that `if_small` has left out. Empty if another transaction has deleted it since."""
    tx.is_heavy = True
    return next((body for (body,) in tx.rows(statement, key)), b"")


def write_rows(tx: Transaction, statement: Statement, rows: Iterable[Mapping[str, Any]]) -> None:
    """In one go, unless their bodies are large. Then few are in memory at a time."""
    gathered, size = [], 0
    for row in rows:
        if len(row["body"]) > _LARGE_BYTES:
            tx.is_heavy = True
            tx.write_large(statement, row)
            continue
        gathered.append(row)
        if (size := size + len(row["body"])) > SLICE:
            tx.is_heavy |= size > HEAVY_BYTES
            tx.write(statement, *gathered)
            gathered, size = [], 0
    if gathered:
        tx.write(statement, *gathered)


def within(room: int, rows: Sequence[Sequence[Any]], fetch: Callable[[Any], bytes]) -> list[bytes]:
    """The bodies of the first rows, until they hold `room` bytes. A row is a key and `if_small`."""
    bodies = []
    for key, body in rows:
        if room <= 0:
            break
        if body := body or fetch(key):
            bodies.append(body)
            room -= len(body)
    return bodies


def paged(
    query: sa.Select[Any, Any], by: Sequence[sa.ColumnElement[Any]], order: str, after: bool
) -> Statement:
    """One page of a query for ids and `if_small` bodies. The last of `by` is the id."""
    if after:
        cursor = sa.bindparam("after", type_=by[-1].type)
        query = query.where(by[-1] > cursor if order == "asc" else by[-1] < cursor)
    ordered = query.order_by(*(by if order == "asc" else map(sa.desc, by)))
    return Statement(ordered.limit(sa.bindparam("limit", type_=sa.Integer)))


_Only = Literal["first", "last"] | None
_Lock = Literal["change", "deletion"] | None


def _order(table: sa.Table, shape: Shape) -> list[sa.ColumnElement[Any]]:
    """PostgreSQL follows an index past a column that is null only if it is asked to sort by it."""
    return [*(table.c[name] for name, null in shape if null), table.c.id]


@cache
def _selection(table: sa.Table, shape: Shape, only: _Only, lock: _Lock) -> Statement:
    by = _order(table, shape)
    query = sa.select(table.c.id, if_small(table.c.body, HEAVY_BYTES))
    query = query.where(*conditions(table, shape))
    query = query.order_by(*(map(sa.desc, by) if only == "last" else by))
    if lock:
        query = query.with_for_update(read=lock == "deletion", key_share=True)
    return Statement(query.limit(1) if only else query)


@cache
def _body(table: sa.Table) -> Statement:
    return Statement(sa.select(table.c.body).where(table.c.id == sa.bindparam("id")))


@cache
def _page(table: sa.Table, shape: Shape, order: str, after: bool) -> Statement:
    query = sa.select(table.c.id, if_small(table.c.body)).where(*conditions(table, shape))
    return paged(query, _order(table, shape), order, after)


@cache
def _aggregation(table: sa.Table, summed: str | None, shape: Shape) -> Statement:
    value = sa.func.sum(table.c[summed]) if summed else sa.func.count()
    return Statement(sa.select(value).select_from(table).where(*conditions(table, shape)))


@cache
def _deletion(table: sa.Table, shape: Shape) -> Statement:
    return Statement(table.delete().where(*conditions(table, shape)))
