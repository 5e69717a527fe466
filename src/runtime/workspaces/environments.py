"""The life of an environment: made, used, and released."""

import hashlib
from collections.abc import AsyncIterator, Callable, Sequence, Set
from contextlib import asynccontextmanager, nullcontext
from functools import partial

from cachetools import LRUCache
from msgspec.structs import replace

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.disk.tree import is_directory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import (
    Invalid,
    SessionFailed,
    TurnFailed,
)
from agent_sandbox.runtime.domain.network import UNRESTRICTED
from agent_sandbox.runtime.domain.paging import Page, Window
from agent_sandbox.runtime.domain.records import Receipt, Session
from agent_sandbox.runtime.isolation.launcher import Launcher
from agent_sandbox.runtime.secrets.sealing import Sealer
from agent_sandbox.runtime.secrets.vaults import Vaults
from agent_sandbox.runtime.store.idempotency import keep
from agent_sandbox.runtime.store.mutexes import Mutexes
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.store.tables import SESSIONS
from agent_sandbox.runtime.workspaces.builds import Builds
from agent_sandbox.runtime.workspaces.directories import Directories
from agent_sandbox.runtime.workspaces.networks import Networks
from agent_sandbox.runtime.workspaces.packages.layers import Layers
from agent_sandbox.runtime.workspaces.provisioning import INTERRUPTED, Provisioning
from agent_sandbox.runtime.workspaces.recipes import check_paths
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
        self._store = store
        self._sealer = sealer
        self._uploads = uploads
        self._vaults = vaults
        self._roots = Roots(config, state)
        self._roots.prepare_defaults()
        self._table = table = EnvironmentTable(state.workspaces.resolve())
        self.directories = Directories(config, state, store, table, self._roots, uploads)
        setup = Setup(config, sealer, launcher)
        self._mutexes = mutexes = Mutexes(store)
        self.layers = Layers(config, state, store, mutexes, setup, networks)
        self.builds = Builds(store, table, mutexes, self._make_build, self.delete)
        self._provisioning = Provisioning(
            store, table, self.directories, launcher, setup, networks, self.layers, self.builds
        )
        self._ready: LRUCache[str, Environment] = LRUCache(_REMEMBERED)  # these never change

    async def recover(self) -> None:
        await self.directories.recover()
        await self.layers.recover()
        await self._provisioning.recover()

    async def drain(self) -> None:
        """Wait until no setup is under way, since a stop would fail its environment."""
        await self._provisioning.drain()

    async def close(self) -> None:
        await self._provisioning.close()
        await self.layers.close()
        await self._mutexes.close()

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

        async with self.directories.changing(environment):
            await self._store.run(delete)

    def of(self, tx: Transaction, session: Session) -> Environment:
        environment = self._ready.get(session.environment_id)
        if environment is None:
            environment = self._table.get(tx, session.owner, session.environment_id)
            if environment.status == "ready":
                self._ready[environment.id] = environment
        return environment

    def default(
        self, tx: Transaction, owner: str, responses: bool = False, user: Set[str] = frozenset()
    ) -> Environment:
        """One record serves all of an owner's sessions in the default workspace."""
        workspace = str(self._roots.default(owner, responses=responses, user=user))
        digest = hashlib.sha256(ascii((owner, self._table.stored(workspace))).encode()).hexdigest()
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
            async with self.directories.changing(environment):
                yield lambda tx: self._delete_if_unused(tx, environment)

    def is_pending(self, tx: Transaction, environment_id: str) -> bool:
        if environment_id in self._ready:
            return False
        return self._table.count(tx, id=environment_id, status="pending") > 0

    def on_set_up(self, callback: Callable[[], None]) -> None:
        """It is called when a setup may have ended, on any server."""
        self._provisioning.observe(callback)

    async def ready(self, environment: Environment) -> Environment:
        """Wait for the setup commands, and fail unless an agent can work here."""
        environment = await self._provisioning.settled(environment)
        if environment.status != "ready":
            reason = environment.error or INTERRUPTED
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
        if spec.recipe.base and self._provisioning.can_be_copied(environment):
            environment = replace(environment, copy_of=spec.recipe.base.version)
        addition = Addition(environment.workspace)

        def provide(tx: Transaction) -> Environment:
            if bound and (lease := environment.lease) and not self._table.pin_all(tx, lease=lease):
                raise workspace_refused("has the name of an environment that does not exist")
            self.networks.secrets(tx, environment, vault_ids)
            tx.after_commit(addition.keep)
            if environment.status != "pending":
                return self._table.put(tx, environment)
            start, variables = self._provisioning.start, self.variables(environment)
            tx.after_commit(partial(start, environment, spec.recipe, variables, vault_ids))
            return self._table.put(tx, replace(environment, holder=tx.epoch))

        async with (
            # Two requests can bring one file to one directory, and only one may take it back.
            self._mutexes.held(f"directories of {spec.owner}") if bound else nullcontext(),
            self.directories.changing(environment),
        ):
            try:
                await run_to_end(
                    partial(self.directories.furnish, environment, spec.recipe, addition)
                )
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

    def _delete_if_unused(self, tx: Transaction, environment: Environment) -> bool:
        current = self._table.take(tx, environment.owner, environment.id)
        if SESSIONS.find(tx, environment_id=environment.id):
            return False
        self._table.delete(tx, environment)
        tx.after_commit(partial(self._forget, current))
        return True

    def _forget(self, environment: Environment) -> None:
        self._ready.pop(environment.id, None)
        if environment.status == "pending":
            self._provisioning.cancel(environment.id)

    async def _make_build(self, spec: EnvironmentSpec, vault_ids: Sequence[str]) -> Environment:
        async with self._making(spec, vault_ids, listed=False) as provide:
            return await self._store.run(provide)
