"""Templates that are set up once and then copied.

A build is a hidden environment that is made from the template alone, and in which no agent runs.
So nothing of one session reaches the next.
"""

import asyncio
import dataclasses
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from msgspec.structs import replace

from agent_sandbox.runtime.isolation.launcher import Launch
from agent_sandbox.runtime.store.store import Store, Transaction
from agent_sandbox.runtime.workspaces.recipes import Recipe
from agent_sandbox.runtime.workspaces.records import Environment, EnvironmentSpec, EnvironmentTable
from agent_sandbox.runtime.workspaces.templates import is_current

# The request's own files are there already, and stay. In some versions of coreutils 9 `-n` fails
# when it skips a file, and the older ones lack `--update=none`.
_COPY = """
keep=--update=none; cp $keep --version >/dev/null 2>&1 || keep=-n
cp -a $keep "$1/." . && cp -a "$2/." "$HOME"
"""


class Builds:
    def __init__(
        self,
        store: Store,
        table: EnvironmentTable,
        make: Callable[[EnvironmentSpec, Sequence[str]], Awaitable[Environment]],
        delete: Callable[[Environment], Awaitable[None]],
    ) -> None:
        self._store = store
        self._table = table
        self._make = make
        self._delete = delete
        self._users: Counter[str] = Counter()  # by the build's id
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def using(
        self, owner: str, template: Recipe, vault_ids: Sequence[str]
    ) -> AsyncIterator[Environment]:
        """The template's build, which may still be pending. It is kept until the block ends."""
        vaults = tuple(sorted(set(vault_ids)))  # what one's credentials fetch is not for another
        async with self._lock:
            for build in await self._store.read(lambda tx: self._all(tx, owner)):
                same = (build.build_of, build.vault_ids) == (template.version, vaults)
                if same and build.status != "failed":
                    break
            else:
                recipe = replace(template, skills=(), capability_directories=())
                spec = EnvironmentSpec(owner=owner, kind="build", recipe=recipe, vault_ids=vaults)
                build = await self._make(spec, vault_ids)
            self._users[build.id] += 1
        try:
            yield build
        finally:
            self._users -= Counter([build.id])
            await self.sweep(owner)

    async def sweep(self, owner: str) -> None:
        """Delete the builds that failed, or whose template has changed or gone."""

        def outdated(tx: Transaction) -> list[Environment]:
            return [
                build
                for build in self._all(tx, owner)
                if build.status == "failed" or not is_current(tx, build.build_of)
            ]

        async with self._lock:
            for build in await self._store.read(outdated):
                if build.id not in self._users:
                    await self._delete(build)

    def _all(self, tx: Transaction, owner: str) -> list[Environment]:
        return self._table.all(tx, owner=owner, listed=False, kind="build")


def copying(build: Launch, target: Launch) -> Launch:
    """The copy is made in the target's sandbox, where no link can lead it astray."""
    sources = [build.workspace, build.user_home]
    argv = ["/bin/sh", "-c", _COPY, "copy", *map(str, sources)]
    return dataclasses.replace(target, argv=argv, readable=sources)
