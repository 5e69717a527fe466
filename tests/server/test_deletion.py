"""No byte of a deleted record stays in the database's files, however its row was moved about."""

import asyncio
import random
import re
from contextlib import closing

import pytest
from msgspec.structs import replace

from agent_sandbox.runtime.store.database import LARGEST_LOG, Database
from agent_sandbox.runtime.store.table import Record, Table
from tests.support.server import eventually


class Note(Record, frozen=True, kw_only=True):
    TABLE = "definitions"

    text: str = ""


def ids_in(directory):
    return {
        id for file in directory.iterdir() for id in re.findall(rb"note_\d{4}", file.read_bytes())
    }


async def churn(directory, chance):
    """On the store itself: about one deletion in 500 meets a copy that `secure_delete` missed."""
    path = directory / "state.db"

    def written(note):
        return table.put(replace(note, text=note.id * chance.choice([3, 30, 60, 120, 600])))

    with closing(Database(path)) as database, database.transaction():
        table = Table(database, Note)
        notes = [written(Note(id=f"note_{n:04}", owner="a", created_at=0)) for n in range(2000)]
    chance.shuffle(notes)
    with closing(Database(path)) as database:
        table = Table(database, Note)
        while len(notes) > 200:
            with database.transaction():
                notes[:100] = map(written, notes[:100])
                for _ in range(100):
                    table.discard(notes.pop(chance.randrange(len(notes))))
            database.scrub()
            assert database.execute("PRAGMA integrity_check") == [("ok",)]
            assert table.all() == sorted(notes, key=lambda note: note.id)
            assert ids_in(directory) == {note.id.encode() for note in notes}


@pytest.mark.parametrize("seed", [1, 2])
def test_rows_that_grew_shrank_and_moved_leave_no_copy_behind(tmp_path, seed):
    asyncio.run(churn(tmp_path, random.Random(seed)))


def test_the_log_is_emptied_when_it_has_grown_though_nothing_is_deleted(server):
    for _ in range(8):
        server.client.beta.agents.create(model="codex", instructions="x" * 1_000_000)
    log = server.state_dir / "state.db-wal"
    eventually(lambda: log.stat().st_size <= LARGEST_LOG, "the log to be emptied")
