"""Records that can be listed by their metadata, however many there are."""

from collections.abc import Mapping
from typing import TypeVar

from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.store.table import Column, Table, condition

MANY = 256
"""Counting stops here, so that choosing an index costs less than reading a page."""


L = TypeVar("L", bound=Session)


class LabelledTable(Table[L]):
    """Repeats each entry of a record's metadata as a row of `<table>_labels`."""

    @property
    def _labels(self) -> str:
        return f"{self._name}_labels"

    def put(self, record: L) -> L:
        execute, labels = self._database.execute, self._labels
        with self._database.transaction():
            super().put(record)
            stored = execute(f"SELECT key, value FROM {labels} WHERE id = ?", (record.id,))
            if dict(stored) != record.metadata:
                execute(f"DELETE FROM {labels} WHERE id = ?", (record.id,))
                for entry in record.metadata.items():
                    row = (record.id, record.owner, *entry)
                    execute(f"INSERT INTO {labels} VALUES (?, ?, ?, ?)", row)
        return record

    def page_having(
        self, window: Window, metadata: Mapping[str, str], owner: str, **where: Column
    ) -> Page[L]:
        """Walks the narrowest index, and checks the other entries on the records that it finds."""
        where |= {"owner": owner}
        fields = {f"metadata.{key}": value for key, value in metadata.items()}
        if metadata:
            count, key = min(
                (self._matches(self._labels, {"owner": owner, "key": key, "value": value}), key)
                for key, value in metadata.items()
            )
            if count <= self._matches(self._name, where, count):
                where |= {"key": key, "value": fields.pop(f"metadata.{key}")}
        return self.page(window, fields, **where)

    def _matches(self, table: str, where: Mapping[str, Column], most: int = MANY) -> int:
        sql = f"SELECT COUNT(*) FROM (SELECT 1 FROM {table} WHERE {condition(where)} LIMIT ?)"
        return int(self._database.execute(sql, [*where.values(), most])[0][0])

    def _query(self, where: Mapping[str, Column], tail: str) -> str:
        if "key" not in where:
            return super()._query(where, tail)
        # CROSS makes SQLite walk the labels, and look each record up.
        source = f"{self._labels} CROSS JOIN {self._name} USING (id, owner)"
        return f"SELECT body FROM {source} WHERE {condition(where)} {tail}"
