"""Lists sessions by their metadata and words, however many there are.

Each entry of the metadata is a row, a label.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa

from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.records import Session
from agent_sandbox.runtime.store import session_search
from agent_sandbox.runtime.store.schema import labels, sessions
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.table import Shape, Where, conditions, if_small, paged, shape_of
from agent_sandbox.runtime.store.tables import SESSIONS

MANY = 256
"""Counting stops here, so that choosing an index costs less than reading a page."""

MANY_TO_SEARCH = 4096
"""With fewer sessions in a filter, each is checked for the words, whose index may list far more."""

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
    tx: Transaction, window: Window, metadata: Mapping[str, str], where: Where, query: str = ""
) -> Page[Session]:
    """Walks the narrowest index, and checks the rest on each session. `where` names the owner."""
    if not metadata and not query:
        return SESSIONS.page(tx, window, **where)
    owner, most = str(where["owner"]), MANY_TO_SEARCH if query else MANY
    words = session_search.words_of(query)
    if query and not words:
        return Page([], has_more=False)
    counts = {
        key: _matches(tx, labels, {"owner": owner, "key": key, "value": value}, most)
        for key, value in metadata.items()
    }
    keys = sorted(metadata, key=counts.__getitem__)
    values = {**where, **_entries({key: metadata[key] for key in keys})}
    values |= session_search.patterns_for(words)
    shape, order, after = shape_of(where), window.order, window.after is not None
    by_labels = counts[keys[0]] if keys else most
    is_filtered = metadata or where.keys() & {"activity", "agent_id"}
    fewest = _matches(tx, sessions, where, by_labels) if is_filtered else most
    if words and fewest == most:
        tx.is_heavy = True  # filters that each match many, and seldom together, make a long walk
        values |= session_search.values_for(owner, words, window)
        statement = _found(shape, len(keys), len(words), order, after)
    else:
        statement = _page(shape, len(keys), len(words), by_labels <= fewest, order, after)
    return SESSIONS.read_page(tx, statement, window, values)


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
def _page(
    shape: Shape, entries: int, words: int, by_label: bool, order: str, after: bool
) -> Statement:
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
    worded = [session_search.has_words(id, words)] if words else []
    return paged(query.where(*others, *worded), [id], order, after)


@cache
def _found(shape: Shape, entries: int, words: int, order: str, after: bool) -> Statement:
    def select(id: sa.ColumnElement[str]) -> sa.Select[Any, Any]:
        body = sa.select(if_small(sessions.c.body)).where(sessions.c.id == id).scalar_subquery()
        fits = sa.exists().where(sessions.c.id == id, *conditions(sessions, shape))
        has = (sa.exists().where(labels.c.id == id, _is_entry(labels, n)) for n in range(entries))
        return sa.select(id, body).where(fits, *has)

    return session_search.matches(select, words, order, after)
