"""Makes a pending environment ready: its packages, its template's build and its setup commands."""

import asyncio
import dataclasses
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
)
from agent_sandbox.runtime.workspaces.setup import Setup

INTERRUPTED = "The server stopped during the setup. Create the environment again."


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
        self.on_end: list[Callable[[], None]] = []
        self._tasks: dict[str, asyncio.Task[None]] = {}  # by environment

    async def recover(self) -> None:
        for environment in await self._store.read(lambda tx: self._table.all(tx, status="pending")):
            await self._end(environment, INTERRUPTED)

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(list(self._tasks.values()))

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def cancel(self, environment_id: str) -> None:
        if task := self._tasks.get(environment_id):
            task.cancel()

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

    async def finished(self, environment_id: str) -> None:
        if task := self._tasks.get(environment_id):
            await asyncio.wait([task])

    async def settled(self, environment: Environment) -> Environment:
        await self.finished(environment.id)
        if environment.status == "pending":
            return await self._store.read(
                lambda tx: self._table.get(tx, environment.owner, environment.id)
            )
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
        # If it is released meanwhile, its directories stay until the commands are dead.
        async with self._directories.changing(environment):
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
                    error = await self._setup.run(recipe.setup_commands, place, done)
            except TurnFailed as refused:
                error = refused.failure.message
            except Refusal as refused:  # of a build, whose upload or vault has just gone
                error = refused.message
            except OSError as refused:
                error = f"The server's machine refused: {refused.strerror}."
            while True:
                with suppress(StorageError):
                    return await self._end(environment, error)
                await asyncio.sleep(STORAGE_RETRY_SECONDS)

    async def _copy_build(
        self, environment: Environment, recipe: Recipe, vault_ids: Sequence[str]
    ) -> int:
        """Gives the number of setup commands that the copy stands for. Raises `TurnFailed`."""
        if not (recipe.base and environment.copied):
            return 0
        template = replace(recipe.base, network=recipe.network)  # it scopes the credentials
        async with self._builds.using(environment.owner, template, vault_ids) as pending:
            build = await self.settled(pending)
            if build.status != "ready":
                raise TurnFailed("sandbox_error", build.error or INTERRUPTED)
            launch = copying(self._directories.place(build), self._directories.place(environment))
            if error := await self._setup.run_program("Copying the template's build", launch):
                raise TurnFailed("sandbox_error", error)
        return len(template.setup_commands)

    async def _end(self, environment: Environment, error: str | None) -> None:
        def end(tx: Transaction) -> None:
            current = self._table.take(tx, environment.owner, environment.id)
            self._table.put(
                tx, replace(current, status="failed" if error else "ready", error=error)
            )

        await run_to_end(partial(remove_or_warn, self._directories.setup_home_of(environment)))
        # No agent will ever use the home of an environment that failed.
        if error and (home := self._directories.shared_home(environment)):
            await run_to_end(partial(remove_or_warn, home))
        with suppress(NotFound):
            await self._store.run(end)
        for callback in self.on_end:
            callback()
