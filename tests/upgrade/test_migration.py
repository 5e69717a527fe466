"""The migration from format 1: what it makes, and what is left when it is killed."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.server import PATIENCE
from tests.upgrade import released

pytestmark = pytest.mark.sqlite_only

# The command line, which is killed just after the first statement that has these words.
KILLED = """
import os, signal, sys
from sqlalchemy import Engine, event
from agent_sandbox.server.cli import main

@event.listens_for(Engine, "after_cursor_execute")
def kill(connection, cursor, statement, *_):
    if sys.argv[1] in statement:
        os.kill(os.getpid(), signal.SIGKILL)

main(["serve", "--port", "0"])
"""


def dump(server):
    with closing(sqlite3.connect(server.state_dir / "state.db")) as database:
        return [*database.iterdump(), *database.execute("PRAGMA user_version")]


def test_a_migration_that_is_killed_loses_nothing(serve):
    server = serve(start=False)
    record = released.unpack(server)
    before = dump(server)

    for words in ("SET last_event", "DROP TABLE environments", "PRAGMA user_version"):
        command = [sys.executable, "-c", KILLED, words]
        killed = subprocess.run(command, env=server.env, timeout=PATIENCE)
        assert killed.returncode == -signal.SIGKILL
        assert dump(server) == before

    assert released.changed_answers(server.start(), record) == []


def layout(server):
    """Each column, reference and index, in any order."""
    tables = "FROM sqlite_master t, pragma_{}(t.name) p"
    queries = (
        f'SELECT t.name, p.name, p.pk, p."notnull" OR p.pk {tables.format("table_info")}',
        f'SELECT t.name, p."from", p."table", p.on_delete {tables.format("foreign_key_list")}',
        f'SELECT t.name, p.name, p."unique" {tables.format("index_list")}',
        f"SELECT t.name, p.seqno, p.name {tables.format('index_info')}",
        "PRAGMA foreign_key_check",
    )
    with closing(sqlite3.connect(server.state_dir / "state.db")) as database:
        return [set(database.execute(query)) for query in queries]


def test_migrated_tables_are_those_of_a_new_database(serve, server):
    old = serve(start=False)
    released.unpack(old)
    assert layout(old.start()) == layout(server)


def test_migrated_state_moves_on_to_postgresql(serve, postgres):
    server, url = serve(start=False), postgres.new_database()
    record = released.unpack(server)
    assert server.run("migrate-to", url).returncode == 0
    server.configure(ABX_AGENTS_DATABASE_URL=url)
    assert released.changed_answers(server.start(), record) == []
