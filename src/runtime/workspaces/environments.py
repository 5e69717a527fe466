"""The life of an environment: made, set up, used, and released."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from msgspec import json
from msgspec.structs import replace

from agent_sandbox.runtime.disk.removal import remove_or_warn
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.disk.tree import is_directory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import Conflict, SessionFailed, TurnFailed
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.isolation.launcher import Launcher
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.database import Database
from agent_sandbox.runtime.workspaces import skills
from agent_sandbox.runtime.workspaces.recipes import Recipe, check_paths
from agent_sandbox.runtime.workspaces.records import Environment as Environment
from agent_sandbox.runtime.workspaces.records import EnvironmentSpec, EnvironmentTable, Kind, Status
from agent_sandbox.runtime.workspaces.roots import Roots, workspace_refused
from agent_sandbox.runtime.workspaces.setup import Setup
from agent_sandbox.runtime.workspaces.uploads import Uploads
from agent_sandbox.runtime.workspaces.writing import Addition

_INTERRUPTED = "The server stopped while the setup commands ran. Create the environment again."


class Environments:
    def __init__(
        self,
        config: Config,
        state: StateDirectory,
        database: Database,
        sealer: Sealer,
        launcher: Launcher,
        uploads: Uploads,
    ) -> None:
        self._file_limit = config.max_file_bytes
        self._database = database
        self._sealer = sealer
        self._uploads = uploads
        self._roots = Roots(config, state)
        self._setup = Setup(config, sealer, launcher)
        self._table = table = EnvironmentTable(database, state.workspaces.resolve())
        self._leases = Blobs(state.workspaces, state, database, lambda n: table.count(lease=n) > 0)
        # An environment's skills and the home of its setup, which are no part of its workspace.
        self._extras = Blobs(state.environments, state, database, lambda n: table.count(id=n) > 0)
        self._setups: dict[str, asyncio.Task[None]] = {}
        self._creating = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._roots.prepare_defaults()
        for environment in self._table.all(status="pending"):
            await self._end_setup(environment, _INTERRUPTED)
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._setups.values():
            task.cancel()
        await asyncio.gather(*self._setups.values(), return_exceptions=True)

    def get(self, owner: str, id: str, param: str | None = None) -> Environment:
        return self._table.get(owner, id, param)

    def page(self, owner: str, window: Window, kind: Kind | None) -> Page[Environment]:
        of_kind = {"kind": kind} if kind else {}
        return self._table.page(window, None, owner=owner, listed=True, **of_kind)

    def default(self, owner: str, responses: bool = False) -> Environment:
        """One record serves all of an owner's sessions in the default workspace."""
        workspace = str(self._roots.default(owner, responses=responses))
        digest = hashlib.sha256(ascii((owner, workspace)).encode()).hexdigest()
        id = Environment.PREFIX + digest[:32]
        return self._table.find(id=id) or self._table.put(
            Environment(id=id, owner=owner, kind="bound", workspace=workspace, default=True)
        )

    def create_for_session(self, order: EnvironmentSpec) -> Environment:
        """Call it in the transaction that makes the session."""
        if order == EnvironmentSpec(owner=order.owner, kind="bound"):
            return self.default(order.owner)
        environment = self._draft(order)
        with self._making(environment, order.recipe) as furnish:
            furnish()
        return environment

    async def create(
        self, owner: str, key: str | None, request: object, order: Callable[[], EnvironmentSpec]
    ) -> Environment:
        """Make one that stands on its own, unless this idempotency key has made it already."""
        request_key = request_body = None
        async with self._creating:
            if key is not None:
                request_key, request_body = self._digest((owner, key)), self._digest(request)
                if earlier := self._table.find(request_key=request_key):
                    if earlier.request_body != request_body:
                        message = "This Idempotency-Key was already used with a different body."
                        raise Conflict("idempotency.mismatch", message)
                    return earlier
            wanted = order()
            environment = replace(
                self._draft(wanted), listed=True, request_key=request_key, request_body=request_body
            )
            with self._making(environment, wanted.recipe) as furnish:
                await run_to_end(furnish)
            return environment

    def release(self, owner: str, id: str) -> None:
        """Its last session is gone. A directory of our making goes with the last that uses it."""
        environment = self._table.find(owner=owner, id=id)
        if environment is None or environment.listed or environment.default:
            return
        with self._changing(environment):
            self._table.delete(environment)
        if task := self._setups.get(id):
            self._database.after_commit(task.cancel)

    async def ready(self, environment: Environment) -> None:
        """Wait for the setup commands, and fail unless an agent can work here."""
        if task := self._setups.get(environment.id):
            await asyncio.wait([task])
        if environment.status == "pending":
            environment = self._table.find(id=environment.id) or environment
        if environment.status != "ready":
            reason = environment.error or _INTERRUPTED
            raise SessionFailed("sandbox_error", f"The environment's setup failed. {reason}")
        if fault := environment.workspace_fault():
            raise TurnFailed("sandbox_error", fault)
        for index, parts in enumerate(environment.capability_directories):
            if not is_directory(environment.workspace, parts):
                message = f"capability_directories[{index}] is missing or behind a symbolic link."
                raise TurnFailed("sandbox_error", message)

    def variables(self, environment: Environment) -> dict[str, str]:
        return {name: self._sealer.unseal(value) for name, value in environment.env.items()}

    def skill_directories(self, environment: Environment) -> list[Path]:
        """A directory for each skill, with its `SKILL.md` directly inside."""
        found = [self._skills_of(environment) / skill.name for skill in environment.skills]
        for parts in environment.capability_directories:
            found += skills.discover(environment.workspace, parts)
        return list(dict.fromkeys(found))

    def _draft(self, order: EnvironmentSpec) -> Environment:
        """The record, with every check that needs no file to be opened."""
        id, owner, recipe = Environment.new_id(), order.owner, order.recipe
        bound = order.kind == "bound"
        path = self._roots.bind(owner, order.directory) if bound else self._roots.fresh(owner, id)
        lease = self._roots.lease_of(owner, path)
        if bound and lease and not self._table.count(lease=lease):
            raise workspace_refused("has the name of an environment that does not exist")
        check_paths(recipe.files)
        return Environment(
            id=id,
            owner=owner,
            kind=order.kind,
            converted=order.converted,
            workspace=str(path),
            directory=order.directory,
            lease=lease,
            status="pending" if recipe.setup_commands else "ready",
            env=recipe.env,
            files=tuple(self._uploads.describe(owner, file) for file in recipe.files),
            skills=tuple(skill.info for skill in recipe.skills),
            capability_directories=recipe.capability_directories,
            has_setup=bool(recipe.setup_commands),
            vault_ids=order.vault_ids,
        )

    @contextmanager
    def _making(self, environment: Environment, recipe: Recipe) -> Iterator[Callable[[], None]]:
        """Gives the file work for the caller to run. If anything fails, all of it is undone."""
        addition = Addition(environment.workspace)
        with self._changing(environment):
            try:
                yield partial(self._furnish, environment, recipe, addition)
                self._table.put(environment)
            except BaseException:
                addition.undo()
                raise
            self._database.on_rollback(addition.undo)
        if recipe.setup_commands:
            self._database.after_commit(partial(self._start_setup, environment, recipe))

    def _furnish(self, environment: Environment, recipe: Recipe, addition: Addition) -> None:
        skills.check_skills(recipe.skills, self._file_limit)
        try:
            addition.make_workspace()
        except OSError as error:
            if environment.kind != "bound":
                raise
            raise workspace_refused(f"cannot be made or opened ({error.strerror})") from error
        addition.add(recipe.files, self._uploads.content)
        for skill in recipe.skills:
            skills.install(skill, self._skills_of(environment), self._file_limit)

    @contextmanager
    def _changing(self, environment: Environment) -> Iterator[None]:
        with ExitStack() as stack:
            if environment.lease:
                stack.enter_context(self._leases.changing(environment.lease))
            if environment.skills or environment.has_setup:
                stack.enter_context(self._extras.changing(environment.id))
            yield

    def _start_setup(self, environment: Environment, recipe: Recipe) -> None:
        task = asyncio.create_task(self._run_setup(environment, recipe))
        self._setups[environment.id] = task
        task.add_done_callback(lambda _: self._setups.pop(environment.id))

    async def _run_setup(self, environment: Environment, recipe: Recipe) -> None:
        # If it is released meanwhile, its directories stay until the commands are dead.
        with self._changing(environment):
            error = await self._setup.run(
                recipe.setup_commands,
                Path(environment.workspace),
                self._setup_home_of(environment),
                self.variables(environment),
            )
            await self._end_setup(environment, error)

    async def _end_setup(self, environment: Environment, error: str | None) -> None:
        await run_to_end(partial(remove_or_warn, self._setup_home_of(environment)))
        if self._table.count(id=environment.id):
            status: Status = "failed" if error else "ready"
            self._table.put(replace(environment, status=status, error=error))

    def _skills_of(self, environment: Environment) -> Path:
        return self._extras.root / environment.id / "skills"

    def _setup_home_of(self, environment: Environment) -> Path:
        return self._extras.root / environment.id / "home"

    def _digest(self, value: object) -> str:
        return self._sealer.fingerprint(json.encode(value, order="sorted"))
