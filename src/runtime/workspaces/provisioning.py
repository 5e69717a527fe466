"""Makes a pending environment ready: its packages, its template's build and its setup commands.

The server that made it does that, and is its `holder`. Any server can wait for it or delete it.
"""

import asyncio
import dataclasses
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from agent_sandbox.runtime.disk.removal import remove_or_warn
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.domain.errors import (
    NotFound,
    Refusal,
    TurnFailed,
)
from agent_sandbox.runtime.isolation.launcher import Launcher
from agent_sandbox.runtime.store import leases
from agent_sandbox.runtime.store.store import StorageError, Store, Transaction
from agent_sandbox.runtime.store.workers import STORAGE_RETRY_SECONDS
from agent_sandbox.runtime.workspaces.builds import Builds, copying
from agent_sandbox.runtime.workspaces.directories import Directories
from agent_sandbox.runtime.workspaces.networks import Networks
from agent_sandbox.runtime.workspaces.packages.layers import Layers
from agent_sandbox.runtime.workspaces.recipes import Recipe
from agent_sandbox.runtime.workspaces.records import (
    Environment,
    EnvironmentTable,
    Status,
)
from agent_sandbox.runtime.workspaces.setup import Setup

INTERRUPTED = "The server stopped during the setup. Create the environment again."
_ENDED = "setup"  # a signal: it has succeeded or failed, or its environment is gone

log = logging.getLogger(__name__)


class Provisioning:
    def __init__(
        self,
        store: Store,
        table: EnvironmentTable,
        directories: Directories,
        launcher: Launcher,
        setup: Setup,
        networks: Networks,
        layers: Layers,
        builds: Builds,
    ) -> None:
        self._store = store
        self._table = table
        self._directories = directories
        self._launcher = launcher
        self._setup = setup
        self._networks = networks
        self._layers = layers
        self._builds = builds
        self._tasks: dict[str, asyncio.Task[None]] = {}  # by environment
        self._ended = asyncio.Event()  # the next end of any setup, on any server
        self._observers: list[Callable[[], object]] = []
        store.cluster.listen(_ENDED, self._hear)
        store.cluster.on_loss(self.close)

    def observe(self, observer: Callable[[], object]) -> None:
        self._observers.append(observer)

    async def recover(self) -> None:
        """Fail the setups of dead servers, and make up for signals that were lost."""
        running = set(self._tasks)

        def read(tx: Transaction) -> tuple[list[Environment], list[str]]:
            pending, living = self._table.all(tx, status="pending"), leases.living(tx)
            ended = running - {environment.id for environment in pending}
            deleted = [id for id in ended if not self._table.count(tx, id=id)]
            return [each for each in pending if each.holder not in living], deleted

        orphans, deleted = await self._store.read(read)
        for id in deleted:
            self._stop(id)
        for environment in orphans:
            await self._end(environment, INTERRUPTED)
            await self._sweep_builds(environment)
        self._wake_waiters()

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(list(self._tasks.values()))

    async def close(self) -> None:
        for id in self._tasks:
            self._stop(id)
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def cancel(self, environment_id: str) -> None:
        """For an environment that has been deleted."""
        self._stop(environment_id)
        self._announce(environment_id)

    def start(
        self,
        environment: Environment,
        recipe: Recipe,
        variables: Mapping[str, str],
        vault_ids: Sequence[str],
    ) -> None:
        task = asyncio.create_task(self._run(environment, recipe, variables, vault_ids))
        self._tasks[environment.id] = task
        task.add_done_callback(lambda _: self._tasks.pop(environment.id))

    async def settled(self, environment: Environment) -> Environment:
        """Wait until it is no longer pending. Raises `NotFound` if it is deleted."""
        get = partial(self._table.get, owner=environment.owner, id=environment.id)
        while environment.status == "pending":
            ended = self._ended
            if (environment := await self._store.read(get)).status == "pending":
                await ended.wait()
        return environment

    def can_be_copied(self, environment: Environment) -> bool:
        """Only if paths are the same in every sandbox: a virtual environment holds its own."""
        launch = self._directories.place(environment)
        fixed = self._launcher.paths(launch).places if environment.kind == "hosted" else {}
        return launch.workspace in fixed and launch.user_home in fixed

    async def _run(
        self,
        environment: Environment,
        recipe: Recipe,
        variables: Mapping[str, str],
        vault_ids: Sequence[str],
    ) -> None:
        try:
            # If it is released meanwhile, its directories stay until the commands are dead.
            async with self._directories.changing(environment):
                error = await self._set_up(environment, recipe, variables, vault_ids)
        except TurnFailed as refused:
            error = refused.failure.message
        except Refusal as refused:  # of the store, or of a build whose upload or vault has gone
            error = refused.message
        except Exception:  # or it would be pending for as long as this server lives
            log.exception("The setup of %s failed", environment.id)
            error = "The server failed during the setup. Its log has the cause."
        except asyncio.CancelledError:
            await self._sweep_builds(environment)
            raise
        while True:
            with suppress(StorageError):
                await self._end(environment, error)
                return await self._sweep_builds(environment)
            await asyncio.sleep(STORAGE_RETRY_SECONDS)

    async def _set_up(
        self,
        environment: Environment,
        recipe: Recipe,
        variables: Mapping[str, str],
        vault_ids: Sequence[str],
    ) -> str | None:
        """Says why it failed, if it did."""
        opening = self._networks.open(environment.id, environment, vault_ids, setting_up=True)
        try:
            software = await self._layers.attach(environment, variables)
            done = await self._copy_build(environment, recipe, vault_ids)
            async with opening as network:
                env = self._networks.command_variables(network, software.env)
                place = dataclasses.replace(
                    self._directories.place(environment),
                    env=env,
                    network=network,
                    readable=software.readable,
                )
                return await self._setup.run(recipe.setup_commands, place, done)
        except OSError as refused:
            return f"The server's machine refused: {refused.strerror}."

    async def _copy_build(
        self, environment: Environment, recipe: Recipe, vault_ids: Sequence[str]
    ) -> int:
        """Gives the number of setup commands that the copy stands for. Raises `TurnFailed`."""
        if not (recipe.base and environment.copied):
            return 0
        template = replace(recipe.base, network=recipe.network)  # it scopes the credentials
        while True:
            pending = await self._builds.of(environment.owner, template, vault_ids)
            if (build := await self.settled(pending)).error != INTERRUPTED:
                break  # else the server that was building it has died, and another one is made
        if build.error:
            raise TurnFailed("sandbox_error", build.error)
        launch = copying(self._directories.place(build), self._directories.place(environment))
        if error := await self._setup.run_program("Copying the template's build", launch):
            raise TurnFailed("sandbox_error", error)
        return len(template.setup_commands)

    async def _sweep_builds(self, environment: Environment) -> None:
        if environment.copied or environment.kind == "build":
            with suppress(StorageError):  # the next sweep finds them
                await self._builds.sweep(environment.owner)

    async def _end(self, environment: Environment, error: str | None) -> None:
        def end(tx: Transaction) -> None:
            current = self._table.take(tx, environment.owner, environment.id, status="pending")
            status: Status = "failed" if error else "ready"
            self._table.put(tx, replace(current, status=status, error=error, holder=None))
            tx.after_commit(partial(self._announce, environment.id))

        await run_to_end(partial(remove_or_warn, self._directories.setup_home_of(environment)))
        # No agent will ever use the home of an environment that failed.
        if error and (home := self._directories.shared_home(environment)):
            await run_to_end(partial(remove_or_warn, home))
        with suppress(NotFound):
            await self._store.run(end)

    def _announce(self, environment_id: str) -> None:
        self._store.cluster.signal(_ENDED, environment_id)
        self._wake_waiters()

    def _hear(self, environment_id: str) -> None:
        self._stop(environment_id)
        self._wake_waiters()

    def _stop(self, environment_id: str) -> None:
        task = self._tasks.get(environment_id)
        if task and not task.cancelling():  # a second cancel would cut its clean-up short
            task.cancel()

    def _wake_waiters(self) -> None:
        self._ended.set()
        self._ended = asyncio.Event()
        for observer in self._observers:
            observer()
