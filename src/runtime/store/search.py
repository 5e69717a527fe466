"""Finds notes and history items by their words.

A term is a digest of a word and its store's id. So a search reads nothing of another store, no text
of a user's meets a query language, and the two databases agree whatever their locales.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from agent_sandbox.runtime.store.full_text import VECTOR
from agent_sandbox.runtime.store.schema import search_terms
from agent_sandbox.runtime.store.statement import Statement
from agent_sandbox.runtime.store.store import Transaction

MOST_TERMS = 60_000
"""Of one text. A `tsvector` holds 1 MiB."""

CANDIDATES = 1000
"""Only this many of the latest matches are looked at, however large the store."""

_last_number = 0


class Entry(NamedTuple):
    """A note or an item, with its distinct words."""

    target_id: str
    words: Iterable[str]
    note_id: str | None = None
    enrollment_id: str | None = None


class Matches(NamedTuple):
    numbers: list[int]  # best first; `targets` says what they stand for
    complete: bool  # whether they have every word


def _latest(dialect: sa.Dialect) -> sa.Select[Any]:
    query = sa.bindparam("query", type_=sa.Text)
    if dialect.name == "sqlite":
        index = sa.table("search_index", sa.column("rowid"), sa.column("search_index"))
        found = sa.select(index.c.rowid).where(index.c.search_index.match(query))
        return found.order_by(index.c.rowid.desc()).limit(CANDIDATES)
    from sqlalchemy.dialects.postgresql import TSQUERY  # a server on SQLite never loads this

    # A cast, unlike `to_tsquery`, takes each term as it is.
    every = sa.cast(sa.func.replace(query, " ", "&"), TSQUERY)
    found = sa.select(search_terms.c.number).where(sa.literal_column(VECTOR).bool_op("@@")(every))
    # By an expression, or the planner may walk the primary key and parse every store's rows.
    return found.order_by(-search_terms.c.number).limit(CANDIDATES)


_LATEST = Statement(_latest)
_ADD = Statement(search_terms.insert())
_DROP_NOTE = Statement(search_terms.delete().where(search_terms.c.note_id == sa.bindparam("id")))
_TARGET = Statement(
    sa.select(search_terms.c.target_id).where(
        search_terms.c.number == sa.bindparam("number"),
        search_terms.c.store_id == sa.bindparam("store_id"),  # digests can collide
    )
)


def add(tx: Transaction, store_id: str, entries: Iterable[Entry]) -> None:
    rows = [
        {
            "number": _next_number(),
            "store_id": store_id,
            "target_id": entry.target_id,
            "note_id": entry.note_id,
            "enrollment_id": entry.enrollment_id,
            "session_id": None,
            "terms": " ".join(_terms(store_id, islice(entry.words, MOST_TERMS))),
            "words": None,
        }
        for entry in entries
    ]
    if rows:
        tx.write(_ADD, *rows)


def drop_note(tx: Transaction, note_id: str) -> None:
    tx.write(_DROP_NOTE, {"id": note_id})


def find(tx: Transaction, store_id: str, words: Sequence[str]) -> Matches:
    """The entries with every word, latest first. Failing that, those with some, rarest first."""

    def latest(query: str) -> list[int]:
        return [number for (number,) in tx.rows(_LATEST, {"query": query})]

    terms = _terms(store_id, words)
    if (numbers := latest(" ".join(terms))) or len(terms) == 1:
        return Matches(numbers, complete=True)
    scores = defaultdict[int, float](float)
    for having in map(latest, terms):
        for number in having:
            scores[number] += math.log(1 + CANDIDATES / len(having))
    ranked = sorted(scores, key=lambda number: (scores[number], number), reverse=True)
    return Matches(ranked[:CANDIDATES], complete=False)


def targets(tx: Transaction, store_id: str, numbers: Iterable[int]) -> list[str]:
    rows = (tx.rows(_TARGET, {"number": number, "store_id": store_id}) for number in numbers)
    return [id for found in rows for (id,) in found]


def _terms(store_id: str, words: Iterable[str]) -> list[str]:
    terms, begun = [], blake2b(f"{store_id} ".encode(), digest_size=6)
    for word in words:
        digest = begun.copy()
        digest.update(word.encode())
        terms.append(digest.hexdigest())
    return terms


def _next_number() -> int:
    """By the clock, since a sequence would not survive a copy to the other database."""
    global _last_number
    _last_number = max(_last_number + 1, time.time_ns())
    return _last_number
