"""Templates that are set up once and then copied.

A build is a hidden environment that is made from the template alone, and in which no agent runs.
So nothing of one session reaches the next.
"""

import dataclasses
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.isolation.launcher import Launch
from agent_sandbox.runtime.store.mutexes import Mutexes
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
        mutexes: Mutexes,
        make: Callable[[EnvironmentSpec, Sequence[str]], Awaitable[Environment]],
        delete: Callable[[Environment], Awaitable[None]],
    ) -> None:
        self._store = store
        self._table = table
        self._make = make
        self._delete = delete
        self._mutexes = mutexes

    async def of(self, owner: str, template: Recipe, vault_ids: Sequence[str]) -> Environment:
        """The template's build, which may still be pending. It is kept while a copy is pending."""
        vaults = tuple(sorted(set(vault_ids)))  # what one's credentials fetch is not for another
        async with self._mutexes.held(f"builds of {owner}"):
            for build in await self._store.read(lambda tx: self._all(tx, owner)):
                same = (build.build_of, build.vault_ids) == (template.version, vaults)
                if same and build.status != "failed":
                    return build
            recipe = replace(template, skills=(), capability_directories=())
            spec = EnvironmentSpec(owner=owner, kind="build", recipe=recipe, vault_ids=vaults)
            return await self._make(spec, vault_ids)

    async def sweep(self, owner: str) -> None:
        """Delete the builds that failed, or whose template has changed or gone."""

        def outdated(tx: Transaction) -> list[Environment]:
            builds = self._all(tx, owner)
            builds = [b for b in builds if b.status == "failed" or not is_current(tx, b.build_of)]
            pending = self._table.all(tx, status="pending", owner=owner) if builds else []
            awaited = {environment.copy_of for environment in pending}
            return [build for build in builds if build.build_of not in awaited]

        if await self._store.read(outdated):
            async with self._mutexes.held(f"builds of {owner}"):
                for build in await self._store.read(outdated):
                    with suppress(NotFound):
                        await self._delete(build)

    def _all(self, tx: Transaction, owner: str) -> list[Environment]:
        return self._table.all(tx, owner=owner, listed=False, kind="build")


def copying(build: Launch, target: Launch) -> Launch:
    """The copy is made in the target's sandbox, where no link can lead it astray."""
    sources = [build.workspace, build.user_home]
    argv = ["/bin/sh", "-c", _COPY, "copy", *map(str, sources)]
    return dataclasses.replace(target, argv=argv, readable=sources)
