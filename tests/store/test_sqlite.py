"""SQLite's files: the log, and what deleted rows leave in them."""

import asyncio
import os
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from agent_sandbox.runtime.store import checkpoints, schema
from agent_sandbox.runtime.store.sqlite import SqliteStore
from agent_sandbox.runtime.store.statement import Statement
from tests.support.server import PATIENCE, eventually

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


def test_a_busy_log_is_written_again_from_its_start_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(checkpoints, "LARGE_LOG", 100_000)
    path, add = tmp_path / "state.db", Statement(schema.facts.insert())

    def starts_and_size():
        """The log's header counts how often it was begun."""
        with (tmp_path / "state.db-wal").open("rb") as log:
            return int.from_bytes(log.read(20)[16:]), log.seek(0, os.SEEK_END)

    async def write_until_begun_again():
        store = SqliteStore(path)
        store.start()
        before = starts_and_size()
        try:
            for number in count(1):
                row = {"name": f"row {number}", "value": ""}
                await store.run(lambda tx, row=row: tx.write(add, row))
                now = starts_and_size()
                if now[0] != before[0] and now[1] >= before[1] > checkpoints.LARGE_LOG:
                    return number
                before = now
                await asyncio.sleep(0.001)
        finally:
            await store.close()

    written = asyncio.run(asyncio.wait_for(write_until_begun_again(), PATIENCE))

    with closing(sqlite3.connect(path)) as database:
        [(found,)] = database.execute("SELECT count(*) FROM facts WHERE name LIKE 'row %'")
    assert found == written
