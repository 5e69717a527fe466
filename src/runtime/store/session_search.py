"""Finds sessions by how the words of their title, metadata and agent's name begin.

It shares the full-text index with `search.py`, and likewise keeps only digests in it. Those outlast
a deletion on SQLite, and the digests of all of a word's beginnings would spell it out letter by
letter. So the index knows only the first letters, and the session's row in `search_terms` the rest.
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

_INDEXED_LETTERS = 3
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
    words = {word for text in texts for word in words_of(text[:TITLE_CHARACTERS])}
    starts = {word[: length + 1] for word in words for length in range(_INDEXED_LETTERS)}
    return {
        "number": _number(id),
        "store_id": "",
        "target_id": id,
        "note_id": None,
        "enrollment_id": None,
        "session_id": id,
        "terms": _terms(owner, starts),
        "words": "".join(f" {word}" for word in words),
    }


def words_of(text: str) -> list[str]:
    """Each once, without case and accents."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return list(dict.fromkeys(_WORD.findall(unicodedata.normalize("NFC", plain))))


def has_words(id: sa.ColumnElement[str], count: int) -> sa.ColumnElement[bool]:
    """Whether one session has the words of `patterns_for`, found without the full-text index."""
    return sa.exists().where(search_terms.c.session_id == id, *_having(count))


def patterns_for(words: Sequence[str]) -> Where:
    """A word has no character that means something to `LIKE`."""
    return {f"word{number}": f"% {word}%" for number, word in enumerate(words)}


def values_for(owner: str, words: Sequence[str], window: Window) -> Where:
    """For a statement of `matches`, besides the patterns."""
    if window.after is not None and not is_id(window.after, Session.PREFIX):
        raise bad_cursor(window.param)
    query = _terms(owner, {word[:_INDEXED_LETTERS] for word in words})
    return {"query": query, "beyond": window.after and _number(window.after)}


def matches(
    select: Callable[[sa.ColumnElement[str]], sa.Select[Any, Any]],
    words: int,
    order: str,
    after: bool,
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
        found = select(search_terms.c.session_id).select_from(joined).where(*_having(words))
        return ordered(found.where(fts.c.search_index.match(query)), fts.c.rowid)

    def on_postgresql() -> sa.Select[Any, Any]:
        from sqlalchemy.dialects.postgresql import TSQUERY  # a server on SQLite never loads this

        every = sa.cast(sa.func.replace(query, " ", "&"), TSQUERY)
        # By an expression, or the planner may walk the primary key and parse every row.
        place = search_terms.c.number + sa.literal_column("0")
        found = sa.select(search_terms.c.session_id, place.label("place")).where(*_having(words))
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


def _having(count: int) -> list[sa.ColumnElement[bool]]:
    patterns = (sa.bindparam(f"word{number}", type_=sa.Text) for number in range(count))
    return [search_terms.c.words.like(pattern) for pattern in patterns]


def _terms(owner: str, starts: Iterable[str]) -> str:
    digests = (blake2b(f"sessions of {owner} {start}".encode(), digest_size=6) for start in starts)
    return " ".join(digest.hexdigest() for digest in digests)


def _number(id: str) -> int:
    """In the order of the ids: the microsecond that an id begins with, and its next ten bits."""
    return min(int(id[-32:-15], 16) >> 2, 2**63 - 1)
