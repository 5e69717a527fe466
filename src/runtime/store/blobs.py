"""Files and directories that live exactly as long as the records that refer to them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from agent_sandbox.runtime.disk.removal import remove_at_once, remove_or_warn
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.store.database import Database, StorageError


class Blobs:
    """One part of the state directory, whose entries are kept while `is_wanted` says so.

    The disk and the database cannot change as one, so a marker stands while an entry's fate is
    open. After a crash only marked entries are looked at: start-up takes no longer for all that is
    stored, and nothing unmarked is ever removed.
    """

    def __init__(
        self,
        root: Path,
        state: StateDirectory,
        database: Database,
        is_wanted: Callable[[str], bool],
    ) -> None:
        self.root = root.resolve()
        self._markers = state.unsettled / root.name
        self._database = database
        self._is_wanted = is_wanted
        self._open: Counter[str] = Counter()
        self.root.mkdir(exist_ok=True)
        self._markers.mkdir(parents=True, exist_ok=True)
        for marker in list(self._markers.iterdir()):
            self._settle(unquote(marker.name))

    @contextmanager
    def changing(self, name: str) -> Iterator[Path]:
        """Encloses the making of an entry and of its record, or the deletion of its record.

        The entry is removed if nothing wants it once the block and any transaction around it end.
        """
        try:
            self._marker(name).touch()
        except OSError as error:
            raise StorageError(error) from error
        self._open[name] += 1
        try:
            yield self.root / name
        except OSError as error:
            raise StorageError(error) from error
        finally:
            self._database.after_commit(partial(self._close, name))
            self._database.on_rollback(partial(self._close, name))

    def _close(self, name: str) -> None:
        self._open -= Counter([name])
        if name not in self._open:
            self._settle(name)

    def _settle(self, name: str) -> None:
        if self._is_wanted(name) or remove_at_once(self.root / name):
            self._marker(name).unlink(missing_ok=True)
        else:
            asyncio.get_running_loop().run_in_executor(None, self._remove, name)

    def _remove(self, name: str) -> None:
        if remove_or_warn(self.root / name):
            self._marker(name).unlink(missing_ok=True)

    def _marker(self, name: str) -> Path:
        return self._markers / quote(name, safe="")
