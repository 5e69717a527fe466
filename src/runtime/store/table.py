"""Typed, owner-scoped records."""

from collections.abc import Mapping
from typing import Generic, TypeVar

import msgspec

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.ids import is_id
from agent_sandbox.runtime.domain.paging import Page, Window, bad_cursor
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.store.database import Database

Column = str | int | None

PAGE_BYTES = 16 * 1024 * 1024
"""A page of very large records ends early, so that no list can take all memory."""


R = TypeVar("R", bound=Record)


class Table(Generic[R]):
    """Keyword arguments name columns, and keep the rows in which those have the given values."""

    def __init__(self, database: Database, kind: type[R]) -> None:
        self._database = database
        self._kind = kind
        self._name = kind.TABLE
        self._decoder = msgspec.json.Decoder(kind)
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({self._name})")]
        self._columns = [column for column in columns if column != "body"]
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns if column != "id")
        self._upsert = (
            f"INSERT INTO {self._name} ({', '.join(self._columns)}, body) "
            f"VALUES ({', '.join('?' * len(columns))}) ON CONFLICT (id) DO UPDATE SET {changes}"
        )

    def put(self, record: R) -> R:
        values = [getattr(record, column) for column in self._columns]
        self._database.execute(self._upsert, [*values, msgspec.json.encode(record)])
        return record

    def get(self, owner: str, id: str, param: str | None = None, **where: Column) -> R:
        """Another owner's record is as absent as one that never was."""
        record = self.find(owner=owner, id=id, **where)
        if record is None:
            raise NotFound.resource(self._kind.NOUN, param)
        return record

    def find(self, **where: Column) -> R | None:
        """The oldest match."""
        return next(iter(self._select(where, "ORDER BY id LIMIT 1")), None)

    def last(self, **where: Column) -> R | None:
        return next(iter(self._select(where, "ORDER BY id DESC LIMIT 1")), None)

    def all(self, **where: Column) -> list[R]:
        """Oldest first."""
        return self._select(where, "ORDER BY id")

    def count(self, **where: Column) -> int:
        return self._aggregate("COUNT(*)", where)

    def total(self, column: str, **where: Column) -> int:
        return self._aggregate(f"TOTAL({column})", where)

    def page(
        self, window: Window, fields: Mapping[str, str] | None = None, **where: Column
    ) -> Page[R]:
        """`fields` filters on the record itself: `{"metadata.team": "a", "status": "ready"}`."""
        tail = ""
        values: list[object] = []
        for path, value in (fields or {}).items():
            name, nested, key = path.partition(".")
            tail += (
                "AND EXISTS (SELECT 1 FROM json_each(CAST(body AS TEXT), ?) "
                "WHERE key = ? AND value = ?) "
            )
            values += [f"$.{name}", key, value] if nested else ["$", name, value]
        if window.after is not None:
            if not is_id(window.after, self._kind.PREFIX):
                raise bad_cursor()
            tail += "AND id > ? " if window.order == "asc" else "AND id < ? "
            values.append(window.after)
        tail += f"ORDER BY id {'ASC' if window.order == 'asc' else 'DESC'} LIMIT ?"
        values = [*where.values(), *values, window.limit + 1]
        rows, cut = self._database.read_some(self._query(where, tail), values, PAGE_BYTES)
        records = [self._decode(body) for (body,) in rows[: window.limit]]
        return Page(records, cut or len(rows) > window.limit)

    def delete(self, record: R) -> None:
        """Remove the record and all that hangs on it, and overwrite them in the files."""
        self.discard(record)
        self._database.after_commit(self._database.scrub)

    def discard(self, record: R) -> None:
        """A cheaper `delete` for our own bookkeeping, which leaves the log to clear in time."""
        self._database.execute(f"DELETE FROM {self._name} WHERE id = ?", (record.id,))

    def clear(self, **where: Column) -> None:
        """Discard every match."""
        sql = f"DELETE FROM {self._name} WHERE {condition(where)}"
        self._database.execute(sql, list(where.values()))

    def _decode(self, body: bytes) -> R:
        return self._decoder.decode(body)

    def _select(self, where: Mapping[str, Column], tail: str) -> list[R]:
        rows = self._database.execute(self._query(where, tail), list(where.values()))
        return [self._decode(body) for (body,) in rows]

    def _query(self, where: Mapping[str, Column], tail: str) -> str:
        return f"SELECT body FROM {self._name} WHERE {condition(where)} {tail}"

    def _aggregate(self, expression: str, where: Mapping[str, Column]) -> int:
        sql = f"SELECT {expression} FROM {self._name} WHERE {condition(where)}"
        return int(self._database.execute(sql, list(where.values()))[0][0])


def condition(where: Mapping[str, Column]) -> str:
    return " AND ".join(f"{column} IS ?" for column in where) or "TRUE"
