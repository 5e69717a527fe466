"""Snapshots of the files that a turn wrote."""

import asyncio
import logging
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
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
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.database import Database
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


class Artifacts:
    """Each session's snapshots lie in a directory named for it."""

    def __init__(self, config: Config, state: StateDirectory, database: Database) -> None:
        self._limit = config.max_artifact_bytes
        self._searches_outputs = Feature.HOSTED_ENVIRONMENTS in config.features
        self._database = database
        self._table = Table(database, Artifact)
        self._blobs = Blobs(state.artifacts, state, database, self._is_wanted)

    async def baseline(self, environment: Environment, as_of: float | None = None) -> Baseline:
        """A turn that was taken up again gives its start, to leave out what it changed before."""
        workspace = environment.workspace
        if self._searches_outputs and os.access(f"{workspace}/{_OUTPUTS}", os.F_OK):
            return await asyncio.to_thread(_outputs, workspace, as_of or math.inf)
        return {}

    async def publish(
        self,
        environment: Environment,
        session_id: str,
        turn_id: str,
        written: Iterable[str],
        baseline: Baseline,
    ) -> None:
        """Copy what changed under `outputs/`, then what the CLI says it wrote; each path once."""
        now = await self.baseline(environment)
        changed = [parts for parts, stamp in now.items() if baseline.get(parts) != stamp]
        reported = (parts_of(path, environment.workspace) for path in written)
        room = MAX_PER_TURN
        for parts in dict.fromkeys([*changed, *reported]):
            if not parts or ".git" in map(str.casefold, parts):
                continue
            if not room:
                logger.warning("%s wrote more files than can be its artifacts.", turn_id)
                break
            room -= await self._snapshot(environment, session_id, turn_id, parts)

    def get(self, owner: str, session_id: str, id: str) -> Artifact:
        return self._table.get(owner, id, session_id=session_id)

    def page(self, session_id: str, window: Window, environment_id: str | None) -> Page[Artifact]:
        fields = {} if environment_id is None else {"environment_id": environment_id}
        return self._table.page(window, fields, session_id=session_id)

    def path(self, artifact: Artifact) -> Path:
        return self._blobs.root / artifact.session_id / artifact.id

    def delete(self, artifact: Artifact) -> None:
        with self._blobs.changing(f"{artifact.session_id}/{artifact.id}"):
            self._table.delete(artifact)

    def drop(self, session_id: str) -> None:
        """Remove the snapshots of a session that is being deleted."""
        if (self._blobs.root / session_id).exists():
            with self._blobs.changing(session_id), self._database.transaction():
                for artifact in self._table.all(session_id=session_id):
                    self._table.discard(artifact)

    async def _snapshot(
        self, environment: Environment, session_id: str, turn_id: str, parts: Parts
    ) -> bool:
        id = Artifact.new_id()
        with self._blobs.changing(f"{session_id}/{id}") as target:
            size = await run_to_end(partial(self._copy, environment.workspace, parts, target))
            if size is None:
                return False
            self._table.put(
                Artifact(
                    id=id,
                    owner=environment.owner,
                    session_id=session_id,
                    turn_id=turn_id,
                    environment_id=environment.id,
                    path=api_path(parts),
                    size_bytes=size,
                    reported_only=not self._searches_outputs,
                )
            )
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

    def _is_wanted(self, name: str) -> bool:
        session_id, _, id = name.partition("/")
        found = self._table.find(id=id) if id else self._table.find(session_id=session_id)
        return found is not None


def _outputs(workspace: str, as_of: float) -> Baseline:
    with suppress(OSError):
        return {
            entry.parts: (entry.status.st_ino, entry.status.st_size, entry.status.st_mtime_ns)
            for entry in walk(workspace, (_OUTPUTS,))
            if entry.status.st_ctime <= as_of
        }
    return {}
