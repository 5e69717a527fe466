"""A turn that finds a slot free begins in the transaction that brings its input."""

import sqlite3
from contextlib import closing

import openai
import pytest

from tests.support.sessions import Session

pytestmark = pytest.mark.sqlite_only


def alter(server, sql):
    with closing(sqlite3.connect(server.state_dir / "state.db")) as database:
        database.executescript(sql)


def refuse_rows(server, table):
    refusal = "SELECT RAISE(ABORT, 'refused')"
    alter(server, f"CREATE TRIGGER refusal BEFORE INSERT ON {table} BEGIN {refusal}; END")


def test_its_input_needs_no_row_and_a_failed_commit_frees_its_slot(serve_standin):
    server = serve_standin(ABX_AGENTS_MAX_TURNS=1, checked=False)
    first, second = Session(server), Session(server)

    refuse_rows(server, "inputs")
    assert first.ask("deltas=2") == "0 1 "

    alter(server, "DROP TRIGGER refusal")
    refuse_rows(server, "turns")
    with pytest.raises(openai.InternalServerError):
        first.send("deltas=3")
    alter(server, "DROP TRIGGER refusal")

    assert second.ask("deltas=1") == "0 "
    assert first.dialogue() == ["deltas=2", "0 1 "]
