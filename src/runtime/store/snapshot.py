"""A consistent copy of a database that a server may be using."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agent_sandbox.runtime.domain.errors import ConfigError


def snapshot(source: Path, target: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original:
            # Row by row: a copy of the pages could carry fragments of deleted rows.
            original.execute("VACUUM INTO ?", (str(target),))
    except sqlite3.Error as error:
        raise ConfigError(f"The database {source} cannot be copied: {error}.") from error
