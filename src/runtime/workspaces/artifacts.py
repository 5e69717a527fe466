"""Snapshots of the files that a turn wrote."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AbstractAsyncContextManager,
    ExitStack,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import ClassVar

from cachetools import LRUCache

from agent_sandbox.runtime.disk.listings import LARGE
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.syncing import sync
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.disk.tree import regular_file, walk
from agent_sandbox.runtime.domain.config import MIB, Config, Feature
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.paths import Parts, api_path, parts_of
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.domain.records import LeftOut, LeftOutReason, Session, Turn
from agent_sandbox.runtime.domain.sizes import SCALES
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.workspaces import outputs
from agent_sandbox.runtime.workspaces.outputs import Scan
from agent_sandbox.runtime.workspaces.records import Environment

MAX_OUTPUTS = 10_000
MAX_REPORTED = 100
_SYNCS_AT_ONCE = 16
_KEPT_SCAN_BYTES = 32 * MIB


class Artifact(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "artifacts"
    PREFIX: ClassVar = "artifact_"
    NOUN: ClassVar = "artifact"

    session_id: str
    turn_id: str
    environment_id: str
    path: str
    size_bytes: int
    reported_only: bool  # `outputs/` was not searched in its turn
    batch: str | None = None  # the directory that it shares with the others of its turn

    @property
    def blob(self) -> str:
        return "/".join(filter(None, (self.session_id, self.batch, self.id)))


ARTIFACTS = Table(Artifact)


class Artifacts:
    """Each session's snapshots lie in a directory named for it."""

    def __init__(self, config: Config, state: StateDirectory, store: Store) -> None:
        self._file_limit = config.max_artifact_bytes
        self._disk_limit = config.max_disk_bytes
        self.searches_outputs = Feature.HOSTED_ENVIRONMENTS in config.features
        self._store = store
        self._blobs = Blobs(state.artifacts, state, store, _is_wanted)
        # By workspace, and the time as of which each is a baseline. `None` is for the latest.
        self._scans = LRUCache[tuple[str, float | None], Scan](_KEPT_SCAN_BYTES, outputs.bytes_in)

    async def recover(self) -> None:
        await self._blobs.recover()

    async def baseline(self, environment: Environment, as_of: float | None = None) -> Scan:
        """What is under `outputs/` now, or was there at `as_of` and has not changed since."""
        workspace = environment.workspace
        if as_of and (left := self._scans.get((workspace, as_of))) is not None:
            return left
        if not (self.searches_outputs and outputs.exists(workspace)):
            return {}
        if as_of:
            return await asyncio.to_thread(outputs.scan, workspace, {}, as_of)
        latest = self._scans.get((workspace, None), {})
        scan = await asyncio.to_thread(outputs.scan, workspace, latest)
        self._keep_if_large(workspace, scan)
        return scan

    async def changes(
        self, environment: Environment, baseline: Scan, *, may_have_written: bool, at: float | None
    ) -> list[Parts]:
        """The files under `outputs/` that differ from the baseline.

        With `at`, what is there now is the baseline as of that time.
        """
        workspace = environment.workspace
        if not (self.searches_outputs and outputs.exists(workspace)):
            return []
        if not may_have_written and outputs.size_of(baseline) >= LARGE:
            return []
        scan, changed = await asyncio.to_thread(outputs.changes, workspace, baseline)
        self._keep_if_large(workspace, scan)
        if at:
            self._keep((workspace, at), scan)
        return changed

    async def plan(
        self, environment: Environment, turn: Turn, changed: Sequence[Parts], written: Sequence[str]
    ) -> "Plan":
        """What changed under `outputs/`, then what the CLI says it wrote; each path once."""

        def make() -> Plan:
            # A session's artifacts may take as much room as its sandbox's files.
            limit = self._disk_limit * SCALES[environment.size]
            plan = Plan(environment, turn, limit - _size_of(self._blobs.root, turn.session_id))
            plan.add(changed, MAX_OUTPUTS, math.inf)
            reported = filter(None, (parts_of(path, environment.workspace) for path in written))
            plan.add(reported, MAX_REPORTED, self._file_limit)
            return plan

        return await asyncio.to_thread(make) if changed or written else Plan(environment, turn, 0)

    @asynccontextmanager
    async def copied(self, plan: "Plan", ids: Sequence[str]) -> AsyncIterator[list[Artifact]]:
        """Snapshots that are on the disk, and stay there if the block puts them in `ARTIFACTS`.

        `ids` are in order, and one more than the files: the first names the batch.
        """
        batch, *file_ids = ids
        environment, turn = plan.environment, plan.turn

        def copy(directory: Path) -> list[Artifact]:
            directory.mkdir(parents=True)
            artifacts = [
                Artifact(
                    id=id,
                    owner=environment.owner,
                    session_id=turn.session_id,
                    turn_id=turn.id,
                    environment_id=environment.id,
                    path=api_path(parts),
                    size_bytes=size,
                    reported_only=not self.searches_outputs,
                    batch=batch,
                )
                for id, (parts, most) in zip(file_ids, plan.files.items(), strict=True)
                if (size := _copy(environment.workspace, parts, most, directory / id)) is not None
            ]
            paths = [*(directory / each.id for each in artifacts), directory]
            # Syncs that wait together share the commits of the file system's journal.
            with ThreadPoolExecutor(_SYNCS_AT_ONCE, "sync") as threads:
                list(threads.map(sync, [*paths, directory.parent, self._blobs.root]))
            return artifacts

        async with self._blobs.changing(f"{turn.session_id}/{batch}") as directory:
            yield await run_to_end(partial(copy, directory))

    async def get(self, session: Session, id: str) -> Artifact:
        return await self._store.read(
            lambda tx: ARTIFACTS.get(tx, session.owner, id, session_id=session.id)
        )

    async def page(self, session: Session, window: Window) -> Page[Artifact]:
        return await self._store.read(lambda tx: ARTIFACTS.page(tx, window, session_id=session.id))

    def path(self, artifact: Artifact) -> Path:
        return self._blobs.root / artifact.blob

    async def delete(self, artifact: Artifact) -> None:
        async with self._blobs.changing(artifact.blob):
            await self._store.run(lambda tx: ARTIFACTS.delete(tx, artifact))

    def dropping(self, session_id: str) -> AbstractAsyncContextManager[object]:
        """Encloses the deletion of a session, and then removes its snapshots."""
        has_any = (self._blobs.root / session_id).exists()
        return self._blobs.changing(session_id) if has_any else nullcontext()

    def _keep_if_large(self, workspace: str, scan: Scan) -> None:
        if outputs.size_of(scan) >= LARGE:
            self._keep((workspace, None), scan)
        else:
            self._scans.pop((workspace, None), None)

    def _keep(self, key: tuple[str, float | None], scan: Scan) -> None:
        with suppress(ValueError):  # it is larger than the cache
            self._scans[key] = scan


@dataclass(slots=True)
class Plan:
    """What is to be copied, and what a limit keeps out."""

    environment: Environment
    turn: Turn
    room: float
    files: dict[Parts, int] = field(default_factory=dict)  # each with its size
    left_out: list[LeftOut] = field(default_factory=list)
    seen: set[Parts] = field(default_factory=set)

    def add(self, paths: Iterable[Parts], most_files: int, most_bytes: float) -> None:
        full_at = len(self.files) + most_files
        for parts in paths:
            if parts not in self.seen and not any(map(outputs.is_git, parts)):
                self.seen.add(parts)
                if reason := self._take(parts, len(self.files) >= full_at, most_bytes):
                    self.left_out.append(LeftOut(api_path(parts), reason))

    def _take(self, parts: Parts, full: bool, most_bytes: float) -> LeftOutReason | None:
        try:
            with regular_file(self.environment.workspace, parts) as found:
                if found is None:
                    return None
        except PermissionError:
            return "unreadable"
        except (OSError, ValueError):  # gone, behind a link, or not a name that a file can have
            return None
        if full:
            return "too_many"
        if found.size > most_bytes:
            return "too_large"
        if found.size > self.room:
            return "disk_limit"
        self.files[parts] = found.size
        self.room -= found.size
        return None


def _copy(workspace: str, parts: Parts, most: int, target: Path) -> int | None:
    """A command may still be at work: a file that has gone is `None`, and one that grows is cut."""
    with ExitStack() as stack:
        try:
            found = stack.enter_context(regular_file(workspace, parts))
        except OSError:
            return None
        if found is None:
            return None
        with target.open("wb") as copy:
            while piece := found.file.read(min(MIB, most - copy.tell())):
                copy.write(piece)
            return copy.tell()


def _size_of(root: Path, session_id: str) -> int:
    with suppress(FileNotFoundError):
        return sum(entry.status.st_size for entry in walk(str(root), (session_id,)))
    return 0


def _is_wanted(tx: Transaction, name: str) -> bool:
    """The name is that of a session's directory, a batch or a snapshot."""
    session_id, *below = name.split("/")
    if not below:
        return ARTIFACTS.find(tx, session_id=session_id) is not None
    if ARTIFACTS.find(tx, id=below[-1]):
        return True
    following = ARTIFACTS.page(tx, Window(1, "asc", below[-1]), session_id=session_id)
    return any(artifact.batch == below[-1] for artifact in following.entries)
