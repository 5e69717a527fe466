"""SQLite's files: the log, and what deleted rows leave in them."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.server import eventually

pytestmark = pytest.mark.sqlite_only

GONE = "a-name-to-be-forgotten"


def test_the_log_is_emptied_when_it_has_grown_though_nothing_is_deleted(serve):
    server = serve()
    agents, log = server.client.beta.agents, server.state_dir / "state.db-wal"
    eventually(lambda: not log.stat().st_size, "the first checkpoint")
    made = [agents.create(model="codex", instructions="x" * 1_000_000).id for _ in range(70)]

    eventually(lambda: log.stat().st_size < 10_000_000, "the log to be emptied")
    assert {agent.id for agent in agents.list(limit=100)} == set(made)


def test_vacuum_removes_what_deleted_rows_have_left(serve):
    server = serve()
    kept = server.client.beta.agents.create(model="codex")
    server.client.beta.agents.create(model="codex", instructions=GONE * 1000)
    assert "Another server" in server.run("vacuum").stderr
    server.stop()
    # The server's own deletions leave a fragment only about once in 500 times.
    with closing(sqlite3.connect(server.state_dir / "state.db", isolation_level=None)) as database:
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("DELETE FROM definitions WHERE id != ?", (kept.id,))
    assert GONE.encode() in (server.state_dir / "state.db").read_bytes()

    assert server.run("vacuum").returncode == 0

    assert GONE.encode() not in (server.state_dir / "state.db").read_bytes()
    assert list(server.start().client.beta.agents.list()) == [kept]
