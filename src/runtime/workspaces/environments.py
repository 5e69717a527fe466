"""The life of an environment: made, set up, used, and released."""

import asyncio
import dataclasses
import hashlib
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from cachetools import LRUCache
from msgspec.structs import replace

from agent_sandbox.runtime.disk.removal import remove_or_warn
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.disk.tree import is_directory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import (
    Invalid,
    NotFound,
    Refusal,
    SessionFailed,
    TurnFailed,
)
from agent_sandbox.runtime.domain.network import UNRESTRICTED
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.records import Receipt, Session
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.secrets.vaults import Vaults
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.idempotency import keep
from agent_sandbox.runtime.store.store import StorageError, Store, Transaction
from agent_sandbox.runtime.store.tables import SESSIONS
from agent_sandbox.runtime.store.workers import STORAGE_RETRY_SECONDS
from agent_sandbox.runtime.workspaces import plugins, skills
from agent_sandbox.runtime.workspaces.builds import Builds, copying
from agent_sandbox.runtime.workspaces.checkouts import admitted, check_variables
from agent_sandbox.runtime.workspaces.networks import Networks
from agent_sandbox.runtime.workspaces.packages.layers import Layers
from agent_sandbox.runtime.workspaces.recipes import Recipe, check_paths
from agent_sandbox.runtime.workspaces.records import (
    Environment,
    EnvironmentReference,
    EnvironmentSpec,
    EnvironmentTable,
    Kind,
)
from agent_sandbox.runtime.workspaces.roots import Roots, workspace_refused
from agent_sandbox.runtime.workspaces.setup import Setup
from agent_sandbox.runtime.workspaces.uploads import Uploads
from agent_sandbox.runtime.workspaces.writing import Addition

_INTERRUPTED = "The server stopped during the setup. Create the environment again."
_IN_USE = (
    "Only an environment that was made on its own can be deleted, and only after its sessions."
)
_REMEMBERED = 256

Provide = Callable[[Transaction], Environment]


class Environments:
    def __init__(
        self,
        config: Config,
        state: StateDirectory,
        store: Store,
        sealer: Sealer,
        launcher: Launcher,
        uploads: Uploads,
        vaults: Vaults,
        networks: Networks,
    ) -> None:
        self.networks = networks
        self._file_limit = config.max_file_bytes
        self._store = store
        self._sealer = sealer
        self._launcher = launcher
        self._uploads = uploads
        self._vaults = vaults
        self._roots = Roots(config, state)
        self._roots.prepare_defaults()
        self._setup = Setup(config, sealer, launcher)
        self.layers = Layers(config, state, self._setup, networks)
        self._table = table = EnvironmentTable(state.workspaces.resolve())
        self.builds = Builds(store, table, self._make_build, self.delete)
        self._leases = Blobs(state.workspaces, state, store, self._is_leased)
        # What an environment has beside its workspace: skills, a HOME, and its setup's scripts.
        self._extras = Blobs(
            state.environments, state, store, lambda tx, id: table.count(tx, id=id) > 0
        )
        self._setups: dict[str, asyncio.Task[None]] = {}
        self._ready: LRUCache[str, Environment] = LRUCache(_REMEMBERED)  # these never change
        # Two requests can bring the same file to one directory, and only one may take it back.
        self._binding = asyncio.Lock()

    async def recover(self) -> None:
        await self._leases.recover()
        await self._extras.recover()
        await self.layers.recover()
        for environment in await self._store.read(lambda tx: self._table.all(tx, status="pending")):
            await self._end_setup(environment, _INTERRUPTED)

    async def close(self) -> None:
        for task in self._setups.values():
            task.cancel()
        await asyncio.gather(*self._setups.values(), return_exceptions=True)
        await self.layers.close()

    async def get(self, owner: str, id: str) -> Environment:
        return await self._store.read(lambda tx: self._table.get(tx, owner, id))

    async def page(self, owner: str, window: Window, kind: Kind | None) -> Page[Environment]:
        where = {"owner": owner, "listed": True, **({"kind": kind} if kind else {})}
        return await self._store.read(lambda tx: self._table.page(tx, window, **where))

    async def create(self, spec: EnvironmentSpec, receipt: Receipt | None) -> str:
        """Make one that stands on its own, and give its id."""

        def create(tx: Transaction) -> str:
            self._vaults.require(tx, spec.owner, spec.vault_ids)
            id = provide(tx).id
            keep(tx, receipt, id, environment_id=id)
            return id

        async with self._making(spec, spec.vault_ids, listed=True) as provide:
            return await self._store.run(create)

    async def delete(self, environment: Environment) -> None:
        """For one that stands on its own. Any other goes with its last session, or is shared."""

        def delete(tx: Transaction) -> None:
            on_its_own = environment.listed or environment.kind == "build"
            if not (on_its_own and self._delete_if_unused(tx, environment)):
                raise Invalid("agents.environment_in_use", _IN_USE)

        async with self._changing(environment):
            await self._store.run(delete)

    def of(self, tx: Transaction, session: Session) -> Environment:
        environment = self._ready.get(session.environment_id)
        if environment is None:
            environment = self._table.get(tx, session.owner, session.environment_id)
            if environment.status == "ready":
                self._ready[environment.id] = environment
        return environment

    def default(self, tx: Transaction, owner: str, responses: bool = False) -> Environment:
        """One record serves all of an owner's sessions in the default workspace."""
        workspace = str(self._roots.default(owner, responses=responses))
        digest = hashlib.sha256(ascii((owner, workspace)).encode()).hexdigest()
        id = Environment.PREFIX + digest[:32]
        return self._table.find(tx, id=id) or self._table.put(
            tx, Environment(id=id, owner=owner, kind="bound", workspace=workspace, default=True)
        )

    @asynccontextmanager
    async def providing(
        self,
        owner: str,
        choice: EnvironmentSpec | EnvironmentReference,
        vault_ids: Sequence[str] = (),
    ) -> AsyncIterator[Provide]:
        """Encloses the transaction that makes a session, which calls what this gives.

        `vault_ids` are the session's, for the setup of an environment that is made for it.
        """
        if isinstance(choice, EnvironmentReference):
            yield partial(self._attach, owner, choice)
        elif choice == EnvironmentSpec(owner=owner, kind="bound"):
            yield lambda tx: self.default(tx, owner)
        else:
            async with self._making(choice, vault_ids, listed=False) as provide:
                yield provide

    @asynccontextmanager
    async def releasing(
        self, environment: Environment
    ) -> AsyncIterator[Callable[[Transaction], object]]:
        """Encloses the transaction that deletes a session, which then calls what this gives.

        An environment that was made for a session goes with the last one that uses it.
        """

        if environment.listed or environment.default:
            yield lambda tx: None
        else:
            async with self._changing(environment):
                yield lambda tx: self._delete_if_unused(tx, environment)

    async def ready(self, environment: Environment) -> Environment:
        """Wait for the setup commands, and fail unless an agent can work here."""
        environment = await self._settled(environment)
        if environment.status != "ready":
            reason = environment.error or _INTERRUPTED
            raise SessionFailed("sandbox_error", f"The environment's setup failed. {reason}")
        if fault := environment.workspace_fault():
            raise TurnFailed("sandbox_error", fault)
        for index, parts in enumerate(environment.capability_directories):
            if not is_directory(environment.workspace, parts):
                message = f"capability_directories[{index}] is missing or behind a symbolic link."
                raise TurnFailed("sandbox_error", message)
        return environment

    def variables(self, environment: Environment) -> dict[str, str]:
        return {name: self._sealer.unseal(value) for name, value in environment.env.items()}

    def shared_home(self, environment: Environment) -> Path | None:
        return self._extras.root / environment.id / "user" if environment.shares_home else None

    def repository(self, environment: Environment) -> Path | None:
        """A linked worktree's, while it is the one that was found before an agent worked here."""
        owner, workspace, first = environment.owner, environment.workspace, environment.repository
        if environment.default:
            first = self._roots.default_repositories.get(workspace)
        if first and first == self._roots.repository(owner, Path(workspace)):
            return Path(first)
        return None

    def plugins(self, environment: Environment) -> list[plugins.Installed]:
        directory = self._plugins_of(environment)
        return [plugins.installed(directory, plugin.name) for plugin in environment.plugins]

    def skill_directories(self, environment: Environment) -> list[Path]:
        """A directory for each skill, with its `SKILL.md` directly inside."""
        found = [self._skills_of(environment) / skill.name for skill in environment.skills]
        found += [skill for plugin in self.plugins(environment) for skill in plugin.skills]
        for parts in environment.capability_directories:
            found += skills.discover(environment.workspace, parts)
        return list(dict.fromkeys(found))

    def with_executors(self, tx: Transaction) -> list[str]:
        return [environment.id for environment in self._table.all(tx, kind="executor")]

    def _attach(self, owner: str, choice: EnvironmentReference, tx: Transaction) -> Environment:
        environment = self._table.take(tx, owner, choice.id, choice.param)
        environment.require_on_server("Each session needs an executor of its own.", choice.param)
        return environment

    @asynccontextmanager
    async def _making(
        self, spec: EnvironmentSpec, vault_ids: Sequence[str], listed: bool
    ) -> AsyncIterator[Provide]:
        """Writes the files. They are taken back unless the record is committed."""
        environment, bound = await self._draft(spec, listed), spec.kind == "bound"
        if self.layers.is_missing(environment):
            environment = replace(environment, status="pending")
        if spec.recipe.base and self._can_be_copied(environment):
            environment = replace(environment, copied=True)
        addition = Addition(environment.workspace)

        def provide(tx: Transaction) -> Environment:
            self.networks.secrets(tx, environment, vault_ids)
            tx.after_commit(addition.keep)
            if environment.status == "pending":
                tx.after_commit(partial(self._start_setup, environment, spec.recipe, vault_ids))
            return self._table.put(tx, environment)

        async with self._binding if bound else nullcontext(), self._changing(environment):
            lease = environment.lease
            if (
                bound
                and lease
                and not await self._store.read(lambda tx: self._is_leased(tx, lease))
            ):
                raise workspace_refused("has the name of an environment that does not exist")
            try:
                await run_to_end(partial(self._furnish, environment, spec.recipe, addition))
                yield provide
            finally:
                addition.undo()

    async def _draft(self, spec: EnvironmentSpec, listed: bool) -> Environment:
        """The record, with every check that needs no file to be opened."""
        id, owner, recipe = Environment.new_id(), spec.owner, spec.recipe
        bound = spec.kind == "bound"
        path = self._roots.bind(owner, spec.directory) if bound else self._roots.fresh(owner, id)
        check_paths(recipe.files)
        self.networks.check_policy(network := recipe.network or UNRESTRICTED)
        return Environment(
            id=id,
            owner=owner,
            kind=spec.kind,
            converted=spec.converted,
            workspace=str(path),
            directory=spec.directory,
            lease=self._roots.lease_of(owner, path),
            listed=listed,
            status="pending" if recipe.setup_commands else "ready",
            env=recipe.env,
            files=await self._uploads.describe(owner, recipe.files),
            skills=tuple(skill.info for skill in recipe.skills),
            plugins=tuple(plugin.info for plugin in recipe.plugins),
            packages=recipe.packages,
            capability_directories=recipe.capability_directories,
            size=recipe.container_size or "medium",
            network=network,
            has_setup=bool(recipe.setup_commands or recipe.packages),
            executor=spec.executor,
            shares_home=bool(recipe.setup_commands),
            repository=self._roots.repository(owner, path) if bound else None,
            build_of=recipe.version,
            vault_ids=spec.vault_ids,
        )

    def _furnish(self, environment: Environment, recipe: Recipe, addition: Addition) -> None:
        hosted = environment.type == "openai_hosted"
        check_variables(recipe.env, hosted=hosted)
        built = recipe.base.files if recipe.base and environment.copied else ()
        files = admitted([file for file in recipe.files if file not in built], hosted=hosted)
        skills.check_skills(recipe.skills, self._file_limit)
        plugins.check_plugins(recipe.plugins, self._file_limit)
        try:
            addition.make_workspace()
        except OSError as error:
            if environment.kind != "bound":
                raise
            raise workspace_refused(f"cannot be made or opened ({error.strerror})") from error
        addition.add(files, self._uploads.content)
        if home := self.shared_home(environment):
            home.mkdir(mode=0o700, parents=True)
        for skill in recipe.skills:
            skills.install(skill, self._skills_of(environment), self._file_limit)
        for plugin in recipe.plugins:
            plugins.install(plugin, self._plugins_of(environment), self._file_limit)

    @asynccontextmanager
    async def _changing(self, environment: Environment) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if environment.lease:
                await stack.enter_async_context(self._leases.changing(environment.lease))
            if environment.skills or environment.plugins or environment.has_setup:
                await stack.enter_async_context(self._extras.changing(environment.id))
            yield

    def _delete_if_unused(self, tx: Transaction, environment: Environment) -> bool:
        self._table.take(tx, environment.owner, environment.id)
        if SESSIONS.find(tx, environment_id=environment.id):
            return False
        self._table.delete(tx, environment)
        tx.after_commit(partial(self._forget, environment.id))
        return True

    def _is_leased(self, tx: Transaction, lease: str) -> bool:
        return self._table.count(tx, lease=lease) > 0

    def _forget(self, id: str) -> None:
        self._ready.pop(id, None)
        if task := self._setups.get(id):
            task.cancel()

    def _start_setup(
        self, environment: Environment, recipe: Recipe, vault_ids: Sequence[str]
    ) -> None:
        task = asyncio.create_task(self._run_setup(environment, recipe, vault_ids))
        self._setups[environment.id] = task
        task.add_done_callback(lambda _: self._setups.pop(environment.id))

    async def _run_setup(
        self, environment: Environment, recipe: Recipe, vault_ids: Sequence[str]
    ) -> None:
        # If it is released meanwhile, its directories stay until the commands are dead.
        async with self._changing(environment):
            opening = self.networks.open(environment.id, environment, vault_ids, setting_up=True)
            try:
                software = await self.layers.attach(environment, self.variables(environment))
                done = await self._copy_build(environment, recipe, vault_ids)
                async with opening as network:
                    env = self.networks.command_variables(network, software.env)
                    place = dataclasses.replace(
                        self._place(environment),
                        env=env,
                        network=network,
                        readable=software.readable,
                    )
                    error = await self._setup.run(recipe.setup_commands, place, done)
            except TurnFailed as refused:
                error = refused.failure.message
            except Refusal as refused:  # of a build, whose upload or vault has just gone
                error = refused.message
            while True:
                with suppress(StorageError):
                    return await self._end_setup(environment, error)
                await asyncio.sleep(STORAGE_RETRY_SECONDS)

    async def _copy_build(
        self, environment: Environment, recipe: Recipe, vault_ids: Sequence[str]
    ) -> int:
        """Gives the number of setup commands that the copy stands for. Raises `TurnFailed`."""
        if not (recipe.base and environment.copied):
            return 0
        template = replace(recipe.base, network=recipe.network)  # it scopes the credentials
        async with self.builds.using(environment.owner, template, vault_ids) as pending:
            build = await self._settled(pending)
            if build.status != "ready":
                raise TurnFailed("sandbox_error", build.error or _INTERRUPTED)
            launch = copying(self._place(build), self._place(environment))
            if error := await self._setup.run_program("Copying the template's build", launch):
                raise TurnFailed("sandbox_error", error)
        return len(template.setup_commands)

    async def _make_build(self, spec: EnvironmentSpec, vault_ids: Sequence[str]) -> Environment:
        async with self._making(spec, vault_ids, listed=False) as provide:
            return await self._store.run(provide)

    def _can_be_copied(self, environment: Environment) -> bool:
        """Only if paths are the same in every sandbox: a virtual environment holds its own."""
        launch = self._place(environment)
        fixed = self._launcher.paths(launch).places if environment.kind == "hosted" else {}
        return launch.workspace in fixed and launch.user_home in fixed

    def _place(self, environment: Environment) -> Launch:
        """Where its setup runs."""
        return Launch(
            workspace=Path(environment.workspace),
            home=self._setup_home_of(environment),
            shared_home=self.shared_home(environment),
            repository=self.repository(environment),
            size=environment.size,
        )

    async def _settled(self, environment: Environment) -> Environment:
        if task := self._setups.get(environment.id):
            await asyncio.wait([task])
        if environment.status == "pending":
            return await self.get(environment.owner, environment.id)
        return environment

    async def _end_setup(self, environment: Environment, error: str | None) -> None:
        def end(tx: Transaction) -> None:
            current = self._table.take(tx, environment.owner, environment.id)
            self._table.put(
                tx, replace(current, status="failed" if error else "ready", error=error)
            )

        await run_to_end(partial(remove_or_warn, self._setup_home_of(environment)))
        if error and (home := self.shared_home(environment)):  # no agent will ever use it
            await run_to_end(partial(remove_or_warn, home))
        with suppress(NotFound):
            await self._store.run(end)

    def _plugins_of(self, environment: Environment) -> Path:
        return self._extras.root / environment.id / "plugins"

    def _skills_of(self, environment: Environment) -> Path:
        return self._extras.root / environment.id / "skills"

    def _setup_home_of(self, environment: Environment) -> Path:
        return self._extras.root / environment.id / "home"
