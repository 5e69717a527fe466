"""Reads a copy of the database that `Database.snapshot` has made."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path


def session_ids(snapshot: Path) -> Iterator[str]:
    with closing(sqlite3.connect(snapshot)) as connection:
        yield from (id for (id,) in connection.execute("SELECT id FROM sessions"))
