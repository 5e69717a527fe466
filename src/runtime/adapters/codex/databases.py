"""The SQLite files in a Codex home, which index its rollouts by absolute path (Codex 0.177)."""

import os
from contextlib import suppress
from pathlib import Path

from agent_sandbox.runtime.adapters.home import discard, open_file

_NOTE = "indexed-at"


async def drop_stale_databases(codex_home: Path, seen_at: Path, *, resuming: bool) -> None:
    """Remove them if Codex last saw this home at another path. It rebuilds them from the rollouts.

    Else it would miss its thread, or append to the one in the directory that this is a copy of.
    They are not mended in place, because the agent may have written them.
    """
    note, place = codex_home / _NOTE, os.fsencode(seen_at)
    with suppress(OSError), open_file(note, "rb") as file:
        if file.read(len(place) + 1) == place:
            return
    await discard(note)
    if resuming:
        for database in list(codex_home.glob("*.sqlite*")):
            await discard(database)
    with open_file(note, "xb") as file:
        file.write(place)
