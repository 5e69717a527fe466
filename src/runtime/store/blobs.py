"""Files and directories that live exactly as long as the records that refer to them."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from agent_sandbox.runtime.disk.removal import remove_at_once, remove_or_warn
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.store import LeaseLost, StorageError, Store, Transaction


class Blobs:
    """One part of the state directory, whose entries are kept while `is_wanted` says so.

    The disk and the database cannot change as one, so a marker, `<name>@<the server's epoch>`,
    stands while an entry is being made or removed. Recovery looks only at marked entries: it takes
    no longer for all that is stored, and nothing unmarked is ever removed.

    An entry whose last record has been deleted must never be wanted again.
    """

    def __init__(
        self,
        root: Path,
        state: StateDirectory,
        store: Store,
        is_wanted: Callable[[Transaction, str], bool],
    ) -> None:
        self.root = root.resolve()
        self._markers = state.unsettled / root.name
        self._store = store
        self._cluster = store.cluster
        self._is_wanted = is_wanted
        self._open: Counter[str] = Counter()
        self._closed = asyncio.Event()
        self._removing: set[str] = set()
        self.root.mkdir(exist_ok=True)
        self._markers.mkdir(parents=True, exist_ok=True)
        self._cluster.on_loss(self._all_closed)

    async def recover(self) -> None:
        """Settle each marked entry on which no living server is at work."""
        if not (markers := list(self._markers.iterdir())):
            return
        others = await self._store.read(lambda tx: leases.living(tx) - {tx.epoch})
        for marker in markers:
            quoted, _, epoch = marker.name.partition("@")
            if epoch not in map(str, others) and not self._is_busy(name := unquote(quoted)):
                with suppress(FileNotFoundError):  # another server was quicker
                    marker.rename(self._marker(name))
                    await self._settle(name)

    @asynccontextmanager
    async def changing(self, name: str) -> AsyncIterator[Path]:
        """Encloses the making of an entry and of its record, or the deletion of its record.

        The entry is removed if nothing wants it once the block has ended.
        """
        if not self._cluster.has_lease:
            raise LeaseLost
        self._open[name] += 1
        try:
            self._marker(name).touch()
            yield self.root / name
        except OSError as error:
            raise StorageError(error) from error
        finally:
            self._open -= Counter([name])
            self._closed.set()
            with suppress(StorageError, OSError):  # the marker stays for `recover`
                await self._settle(name)

    async def _all_closed(self) -> None:
        """Others may have removed what these were making, so none may commit under a new lease."""
        while self._open:
            self._closed.clear()
            await self._closed.wait()

    async def _settle(self, name: str) -> None:
        wanted = await self._store.read(lambda tx: self._is_wanted(tx, name))
        if not wanted:
            await self._store.synced()  # or a power cut could bring back a record without its file
        if self._is_busy(name):
            return
        if wanted or remove_at_once(self.root / name):
            self._marker(name).unlink(missing_ok=True)
        elif not (self._cluster.is_shared and self._leave_to_another(name)):
            self._removing.add(name)
            removal = asyncio.get_running_loop().run_in_executor(None, self._remove, name)
            removal.add_done_callback(lambda _: self._removing.discard(name))

    def _leave_to_another(self, name: str) -> bool:
        """True if another server has marked this tree too, and so may have commands running in it.

        Each disowns its marker before it looks, so that two cannot wait for each other.
        """
        own = self._marker(name)
        disowned = own.rename(own.with_name(quote(name, safe="")))
        if any(self._markers.glob(f"{disowned.name}@*")):
            return True
        disowned.rename(own)
        return False

    def _remove(self, name: str) -> None:
        """NFS keeps a file that some process has open. The marker then stays for another try."""
        if remove_or_warn(self.root / name):
            self._marker(name).unlink(missing_ok=True)

    def _is_busy(self, name: str) -> bool:
        return name in self._open or name in self._removing

    def _marker(self, name: str) -> Path:
        return self._markers / f"{quote(name, safe='')}@{self._cluster.epoch}"
