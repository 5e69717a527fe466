"""Snapshots of the files that a turn wrote."""

import asyncio
import logging
import math
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import ClassVar

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.disk.tree import read_file, walk
from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.paths import Parts, api_path, parts_of
from agent_sandbox.runtime.domain.record import Record
from agent_sandbox.runtime.domain.records import Session, Turn
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.workspaces.records import Environment

logger = logging.getLogger(__name__)

MAX_PER_TURN = 100
_OUTPUTS = "outputs"

Baseline = Mapping[Parts, tuple[int, ...]]
"""The files under `outputs/`, each with numbers that change when it does."""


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


_ARTIFACTS = Table(Artifact)


class Artifacts:
    """Each session's snapshots lie in a directory named for it."""

    def __init__(self, config: Config, state: StateDirectory, store: Store) -> None:
        self._limit = config.max_artifact_bytes
        self._searches_outputs = Feature.HOSTED_ENVIRONMENTS in config.features
        self._store = store
        self._blobs = Blobs(state.artifacts, state, store, _is_wanted)

    async def recover(self) -> None:
        await self._blobs.recover()

    async def baseline(self, environment: Environment, as_of: float | None = None) -> Baseline:
        """A turn that was taken up again gives its start, to leave out what it changed before."""
        workspace = environment.workspace
        if self._searches_outputs and os.access(f"{workspace}/{_OUTPUTS}", os.F_OK):
            return await asyncio.to_thread(_outputs, workspace, as_of or math.inf)
        return {}

    async def publish(
        self,
        environment: Environment,
        turn: Turn,
        written: Iterable[str],
        baseline: Baseline,
        new_ids: Callable[[int], Awaitable[list[str]]],
    ) -> None:
        """Copy what changed under `outputs/`, then what the CLI says it wrote; each path once."""
        now = await self.baseline(environment)
        changed = [parts for parts, stamp in now.items() if baseline.get(parts) != stamp]
        reported = (parts_of(path, environment.workspace) for path in written)
        paths = [
            parts
            for parts in dict.fromkeys([*changed, *reported])
            if parts and ".git" not in map(str.casefold, parts)
        ]
        ids = await new_ids(min(len(paths), MAX_PER_TURN)) if paths else []
        for parts in paths:
            if not ids:
                logger.warning("%s wrote more files than can be its artifacts.", turn.id)
                break
            if await self._snapshot(ids[0], environment, turn, parts):
                del ids[0]

    async def get(self, session: Session, id: str) -> Artifact:
        return await self._store.read(
            lambda tx: _ARTIFACTS.get(tx, session.owner, id, session_id=session.id)
        )

    async def page(self, session: Session, window: Window) -> Page[Artifact]:
        return await self._store.read(lambda tx: _ARTIFACTS.page(tx, window, session_id=session.id))

    def path(self, artifact: Artifact) -> Path:
        return self._blobs.root / artifact.session_id / artifact.id

    async def delete(self, artifact: Artifact) -> None:
        async with self._blobs.changing(f"{artifact.session_id}/{artifact.id}"):
            await self._store.run(lambda tx: _ARTIFACTS.delete(tx, artifact))

    def dropping(self, session_id: str) -> AbstractAsyncContextManager[object]:
        """Encloses the deletion of a session, and then removes its snapshots."""
        has_any = (self._blobs.root / session_id).exists()
        return self._blobs.changing(session_id) if has_any else nullcontext()

    async def _snapshot(self, id: str, environment: Environment, turn: Turn, parts: Parts) -> bool:
        async with self._blobs.changing(f"{turn.session_id}/{id}") as target:
            size = await run_to_end(partial(self._copy, environment.workspace, parts, target))
            if size is None:
                return False
            artifact = Artifact(
                id=id,
                owner=environment.owner,
                session_id=turn.session_id,
                turn_id=turn.id,
                environment_id=environment.id,
                path=api_path(parts),
                size_bytes=size,
                reported_only=not self._searches_outputs,
            )
            await self._store.run(lambda tx: _ARTIFACTS.put(tx, artifact))
            return True

    def _copy(self, workspace: str, parts: Parts, target: Path) -> int | None:
        try:
            data = read_file(workspace, parts, self._limit)
        except (OSError, ValueError):  # gone, behind a link, or not a name that a file can have
            return None
        if data is None:
            logger.warning("%r is too large for an artifact, or no regular file.", api_path(parts))
            return None
        target.parent.mkdir(exist_ok=True)
        return target.write_bytes(data)


def _is_wanted(tx: Transaction, name: str) -> bool:
    session_id, _, id = name.partition("/")
    found = _ARTIFACTS.find(tx, id=id) if id else _ARTIFACTS.find(tx, session_id=session_id)
    return found is not None


def _outputs(workspace: str, as_of: float) -> Baseline:
    with suppress(OSError):
        return {
            entry.parts: (entry.status.st_ino, entry.status.st_size, entry.status.st_mtime_ns)
            for entry in walk(workspace, (_OUTPUTS,))
            if entry.status.st_ctime <= as_of
        }
    return {}
