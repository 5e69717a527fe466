"""No byte of a deleted record stays in the database's files, however its row was moved about."""

import asyncio
import random
import re
from contextlib import closing

import pytest
from msgspec.structs import replace

from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.store import checkpoints
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.store.table import Table

pytestmark = pytest.mark.sqlite_only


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


@pytest.mark.parametrize("size", [100, 100_000], ids=["many rows", "large rows"])
def test_the_log_is_moved_into_the_database_though_nothing_is_deleted(tmp_path, monkeypatch, size):
    monkeypatch.setattr(checkpoints, "LOOK_SECONDS", 0)
    path, count = tmp_path / "state.db", min(1000, 40_000_000 // size)

    async def write():
        with closing(Database(path)) as database:
            table, empty = Table(database, Note), path.stat().st_size
            with database.transaction():
                for number in range(count):
                    table.put(Note(id=str(number), owner="a", text="x" * size))
            async with asyncio.timeout(30):
                while path.stat().st_size < empty + count * size:
                    await asyncio.sleep(0)

    asyncio.run(write())
