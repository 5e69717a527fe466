"""The record of an environment, and what a request for one says."""

import posixpath
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct
from msgspec.structs import replace

from agent_sandbox.runtime.disk.tree import is_directory
from agent_sandbox.runtime.domain.errors import Invalid
from agent_sandbox.runtime.domain.network import UNRESTRICTED, NetworkPolicy
from agent_sandbox.runtime.domain.packages import NO_PACKAGES, Packages
from agent_sandbox.runtime.domain.paths import MOUNT, Parts
from agent_sandbox.runtime.domain.record import Record, Sealed
from agent_sandbox.runtime.domain.sizes import Size
from agent_sandbox.runtime.store.table import Table
from agent_sandbox.runtime.workspaces.recipes import FileInfo, PluginInfo, Recipe, SkillInfo
from agent_sandbox.runtime.workspaces.writing import Addition

Kind = Literal["bound", "hosted", "none", "executor", "build"]
"""A directory that the caller named, a fresh one, a fresh one with no tools to work in it, or one
on an executor's machine, beside which the CLI gets an empty one here. A build is the hidden, fresh
one from which a template's environments are copied."""

Status = Literal["pending", "ready", "failed"]


class ExecutorSettings(Struct, frozen=True):
    remote_url: str
    capability_directories: tuple[str, ...]  # absolute, on the executor's machine


@dataclass(frozen=True, slots=True, kw_only=True)
class EnvironmentSpec:
    """What a request for a new environment says."""

    owner: str
    kind: Kind
    converted: bool = False
    directory: str = str(MOUNT)
    recipe: Recipe = field(default_factory=Recipe)
    template_id: str | None = None  # until `resolved` lays the recipe over it
    executor: ExecutorSettings | None = None
    vault_ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class EnvironmentReference:
    """A request's choice of an environment that exists."""

    id: str
    param: str


class Environment(Record, frozen=True, kw_only=True):
    TABLE: ClassVar = "environments"
    PREFIX: ClassVar = "env_"
    NOUN: ClassVar = "environment"

    kind: Kind
    converted: bool = False  # asked for as hosted, and shown as self-hosted
    workspace: str  # the host path, with its links resolved
    directory: str = str(MOUNT)  # as the caller named it
    lease: str | None = None  # the directory of our making that holds the workspace
    listed: bool = False  # made on its own, so it outlives its sessions
    default: bool = False  # shared by the sessions that name none
    status: Status = "ready"
    error: str | None = None
    holder: int | None = None  # while it is pending, the epoch of the server that sets it up
    env: dict[str, Sealed] = {}
    files: tuple[FileInfo, ...] = ()
    skills: tuple[SkillInfo, ...] = ()
    plugins: tuple[PluginInfo, ...] = ()
    packages: Packages = NO_PACKAGES
    capability_directories: tuple[Parts, ...] = ()
    size: Size = "medium"
    network: NetworkPolicy = UNRESTRICTED
    has_setup: bool = False
    shares_home: bool = False  # its setup commands and its sessions have one HOME
    repository: str | None = None  # what the workspace was a linked git worktree of when bound
    build_of: str = ""  # for a build, the version of its template
    copy_of: str = ""  # the version of the template whose build it is copied from
    executor: ExecutorSettings | None = None
    vault_ids: tuple[str, ...] = ()

    @property
    def type(self) -> Literal["none", "openai_hosted", "self_hosted"]:
        """What the API calls it."""
        if self.kind == "none":
            return "none"
        fresh = self.kind in ("hosted", "build")
        return "openai_hosted" if fresh and not self.converted else "self_hosted"

    @property
    def copied(self) -> bool:
        return bool(self.copy_of)

    def require_on_server(self, instead: str, param: str | None = None) -> None:
        """Refuse what cannot be done with an executor's environment, and say what can."""
        if self.executor:
            message = f"This environment is on its executor's machine. {instead}"
            raise Invalid("agents.unsupported_by_executor", message, param)

    def workspace_fault(self) -> str | None:
        """Why nothing can be done in the workspace. A missing default one is simply made."""
        if self.default and not is_directory(self.workspace):
            with suppress(OSError):
                Addition(self.workspace).make_workspace()
        if is_directory(self.workspace):
            return None
        return "The workspace directory was removed, or replaced by a symbolic link."


class EnvironmentTable(Table[Environment]):
    """Paths in the state directory are stored relative to it, so that it can lie anywhere."""

    def __init__(self, workspaces: Path) -> None:
        super().__init__(Environment)
        self._workspaces = f"{workspaces}/"

    def stored(self, path: str) -> str:
        return path.removeprefix(self._workspaces)

    def row(self, record: Environment) -> dict[str, object]:
        return super().row(_with_paths(record, self.stored))

    def decode(self, body: bytes | bytearray) -> Environment:
        return _with_paths(super().decode(body), partial(posixpath.join, self._workspaces))


def _with_paths(record: Environment, convert: Callable[[str], str]) -> Environment:
    repository = record.repository and convert(record.repository)
    return replace(record, workspace=convert(record.workspace), repository=repository)
