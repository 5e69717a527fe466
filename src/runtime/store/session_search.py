"""Finds sessions by how the words of their title, metadata and agent's name begin.

It shares the full-text index with `search.py`, and likewise keeps only digests in it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa

from agent_sandbox.runtime.domain.ids import is_id
from agent_sandbox.runtime.domain.paging import Window, bad_cursor
from agent_sandbox.runtime.domain.records import TITLE_CHARACTERS, Session
from agent_sandbox.runtime.store.full_text import VECTOR
from agent_sandbox.runtime.store.schema import search_terms
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction
from agent_sandbox.runtime.store.table import Where

_SHORTEST, _LONGEST = 2, 16  # of the beginnings of a word that are indexed
# Thai, Lao, kana, Han and Hangul do not mark where a word ends, so each character is a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_ACCENTS = re.compile("[\u0300-\u036f]+")

_ADD = Statement(search_terms.insert())
_DROP = Statement(search_terms.delete().where(search_terms.c.session_id == sa.bindparam("id")))


def index(tx: Transaction, session: Session, before: Session | None) -> None:
    old, new = _texts(before) if before else [], _texts(session)
    if old and old != new:
        tx.write(_DROP, {"id": session.id})
    if new and old != new:
        tx.write(_ADD, row_of(session.id, session.owner, new))


def row_of(id: str, owner: str, texts: Iterable[str]) -> dict[str, object]:
    words = {word for text in texts for word in _words(text[:TITLE_CHARACTERS])}
    starts = {word[:length] for word in words for length in range(_SHORTEST, len(word))}
    return {
        "number": _number(id),
        "store_id": "",
        "target_id": id,
        "note_id": None,
        "enrollment_id": None,
        "session_id": id,
        "terms": " ".join(_terms(owner, words | starts)),
    }


def terms_of(owner: str, query: str) -> list[str]:
    return _terms(owner, _words(query))


def has_terms(id: sa.ColumnElement[str], count: int) -> sa.ColumnElement[bool]:
    """Whether one session has `term0` and those after it, found without the full-text index."""
    wanted = (sa.bindparam(f"term{number}", type_=sa.Text) for number in range(count))
    having = (search_terms.c.terms.contains(term) for term in wanted)
    return sa.exists().where(search_terms.c.session_id == id, *having)


def values_for(terms: Sequence[str], window: Window) -> Where:
    """For a statement of `matches`."""
    if window.after is not None and not is_id(window.after, Session.PREFIX):
        raise bad_cursor(window.param)
    return {"query": " ".join(terms), "beyond": window.after and _number(window.after)}


def matches(
    select: Callable[[sa.ColumnElement[str]], sa.Select[Any, Any]], order: str, after: bool
) -> Statement:
    """One page. `select` gets a match's id, and says what to read of it and what it must fit."""
    query, beyond = (
        sa.bindparam("query", type_=sa.Text),
        sa.bindparam("beyond", type_=sa.BigInteger),
    )

    def ordered(rows: sa.Select[Any, Any], by: sa.ColumnElement[Any]) -> sa.Select[Any, Any]:
        if after:
            rows = rows.where(by > beyond if order == "asc" else by < beyond)
        return rows.order_by(by if order == "asc" else by.desc())

    def on_sqlite() -> sa.Select[Any, Any]:
        fts = sa.table("search_index", sa.column("rowid"), sa.column("search_index"))
        joined = search_terms.join(fts, fts.c.rowid == search_terms.c.number)
        found = select(search_terms.c.session_id).select_from(joined)
        return ordered(found.where(fts.c.search_index.match(query)), fts.c.rowid)

    def on_postgresql() -> sa.Select[Any, Any]:
        from sqlalchemy.dialects.postgresql import TSQUERY  # a server on SQLite never loads this

        every = sa.cast(sa.func.replace(query, " ", "&"), TSQUERY)
        # By an expression, or the planner may walk the primary key and parse every row.
        place = search_terms.c.number + sa.literal_column("0")
        found = sa.select(search_terms.c.session_id, place.label("place"))
        found = found.where(sa.literal_column(VECTOR).bool_op("@@")(every))
        # GIN has no order. Sorted first, only those matches are read that the page needs.
        rows = ordered(found, place).subquery()
        return ordered(select(rows.c.session_id), rows.c.place)

    limit = sa.bindparam("limit", type_=sa.Integer)
    return Statement(
        lambda d: (on_sqlite() if d.name == "sqlite" else on_postgresql()).limit(limit)
    )


def _texts(session: Session) -> list[str]:
    texts = session.title, session.agent.name, *session.metadata.values()
    return [text for text in texts if text]


def _words(text: str) -> list[str]:
    """Without case and accents."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return [word[:_LONGEST] for word in _WORD.findall(unicodedata.normalize("NFC", plain))]


def _terms(owner: str, words: Iterable[str]) -> list[str]:
    digests = (blake2b(f"sessions of {owner} {word}".encode(), digest_size=6) for word in words)
    return [digest.hexdigest() for digest in digests]


def _number(id: str) -> int:
    """In the order of the ids: the microsecond that an id begins with, and its next ten bits."""
    return min(int(id[-32:-15], 16) >> 2, 2**63 - 1)
