"""Lists sessions by their metadata and words, however many there are.

Each entry of the metadata is a row, a label.
"""

from collections.abc import Mapping
from functools import cache

import sqlalchemy as sa

from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.store import session_search
from agent_sandbox.runtime.store.schema import labels, search_terms, sessions
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.table import Shape, Where, conditions, if_small, paged, shape_of
from agent_sandbox.runtime.store.tables import SESSIONS

MANY = 256
"""Counting stops here, so that choosing an index costs less than reading a page."""

_ADD = Statement(labels.insert())
_CLEAR = Statement(labels.delete().where(labels.c.id == sa.bindparam("id")))


def relabel(tx: Transaction, session: Session, before: Mapping[str, str]) -> None:
    if session.metadata == before:
        return
    if before:
        tx.write(_CLEAR, {"id": session.id})
    common = {"id": session.id, "owner": session.owner}
    tx.write(_ADD, *(common | {"key": k, "value": v} for k, v in session.metadata.items()))


def sessions_having(
    tx: Transaction, window: Window, metadata: Mapping[str, str], where: Where
) -> Page[Session]:
    """Walks the narrowest index, and checks the rest on each session. `where` names the owner."""
    if not metadata:
        return SESSIONS.page(tx, window, **where)
    keys, by_label = list(metadata), True
    if len(keys) > 1 or where.keys() - {"owner", "purpose", "deleted"}:  # else none is narrower
        counts = {
            key: _matches(tx, labels, {"owner": where["owner"], "key": key, "value": value}, MANY)
            for key, value in metadata.items()
        }
        keys.sort(key=counts.__getitem__)
        by_label = counts[keys[0]] <= _matches(tx, sessions, where, counts[keys[0]])
    values = {**where, **_entries({key: metadata[key] for key in keys})}
    statement = _page(shape_of(where), len(keys), by_label, window.order, window.after is not None)
    return SESSIONS.read_page(tx, statement, window, values)


def sessions_found(
    tx: Transaction, window: Window, query: str, metadata: Mapping[str, str], where: Where
) -> Page[Session]:
    """Walks the query's matches, and checks the rest on each session."""
    values = session_search.values_for(str(where["owner"]), query, window)
    if values is None:
        return Page([], has_more=False)
    tx.is_heavy = True  # a common word with a rare filter is a long walk
    statement = _found(shape_of(where), len(metadata), window.order, window.after is not None)
    return SESSIONS.read_page(tx, statement, window, {**where, **values, **_entries(metadata)})


def _entries(metadata: Mapping[str, str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for number, (key, value) in enumerate(metadata.items()):
        values |= {f"key{number}": key, f"value{number}": value}
    return values


def _is_entry(label: sa.FromClause, number: int) -> sa.ColumnElement[bool]:
    key, value = (
        sa.bindparam(f"key{number}", type_=sa.Text),
        sa.bindparam(f"value{number}", type_=sa.Text),
    )
    return sa.and_(label.c.key == key, label.c.value == value)


def _matches(tx: Transaction, table: sa.Table, where: Where, most: int) -> int:
    return int(tx.rows(_count(table, shape_of(where)), {**where, "most": most})[0][0])


@cache
def _count(table: sa.Table, shape: Shape) -> Statement:
    matches = sa.select(table.c.id).where(*conditions(table, shape))
    some = matches.limit(sa.bindparam("most", type_=sa.Integer)).subquery()
    return Statement(sa.select(sa.func.count()).select_from(some))


@cache
def _page(shape: Shape, entries: int, by_label: bool, order: str, after: bool) -> Statement:
    """With subqueries and no join, so that neither database can choose another index to walk."""
    tables = [labels.alias() for _ in range(entries)]
    wanted = [_is_entry(each, number) for number, each in enumerate(tables)]
    if by_label:
        id = tables[0].c.id
        found = sa.select(sessions.c.id).where(sessions.c.id == id, *conditions(sessions, shape))
        body = sa.select(if_small(sessions.c.body)).where(sessions.c.id == id).scalar_subquery()
        owned = tables.pop(0).c.owner == sa.bindparam("owner")
        query = sa.select(id, body).where(owned, wanted.pop(0), found.exists())
    else:
        id = sessions.c.id
        query = sa.select(id, if_small(sessions.c.body)).where(*conditions(sessions, shape))
    others = (sa.exists().where(t.c.id == id, w) for t, w in zip(tables, wanted, strict=True))
    return paged(query.where(*others), [id], order, after)


@cache
def _found(shape: Shape, entries: int, order: str, after: bool) -> Statement:
    id = search_terms.c.session_id
    body = sa.select(if_small(sessions.c.body)).where(sessions.c.id == id).scalar_subquery()
    fits = [sa.exists().where(sessions.c.id == id, *conditions(sessions, shape))]
    fits += [sa.exists().where(labels.c.id == id, _is_entry(labels, n)) for n in range(entries)]
    return session_search.matches([id, body], fits, order, after)
