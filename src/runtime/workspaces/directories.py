"""Where an environment's files lie: its workspace, and its skills, plugins and HOME."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.syncing import sync_tree
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.isolation.launcher import Launch
from agent_sandbox.runtime.store.blobs import Blobs
from agent_sandbox.runtime.store.store import Store
from agent_sandbox.runtime.workspaces import plugins, skills
from agent_sandbox.runtime.workspaces.checkouts import admitted, check_variables
from agent_sandbox.runtime.workspaces.recipes import Recipe
from agent_sandbox.runtime.workspaces.records import (
    Environment,
    EnvironmentTable,
)
from agent_sandbox.runtime.workspaces.roots import Roots, workspace_refused
from agent_sandbox.runtime.workspaces.uploads import Uploads
from agent_sandbox.runtime.workspaces.writing import Addition


class Directories:
    def __init__(
        self,
        config: Config,
        state: StateDirectory,
        store: Store,
        table: EnvironmentTable,
        roots: Roots,
        uploads: Uploads,
    ) -> None:
        self._file_limit = config.max_file_bytes
        self._roots = roots
        self._uploads = uploads
        self._leases = Blobs(
            state.workspaces, state, store, lambda tx, name: table.count(tx, lease=name) > 0
        )
        self._extras = Blobs(
            state.environments, state, store, lambda tx, id: table.count(tx, id=id) > 0
        )

    async def recover(self) -> None:
        await self._leases.recover()
        await self._extras.recover()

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

    def place(self, environment: Environment) -> Launch:
        """Where its setup runs."""
        return Launch(
            workspace=Path(environment.workspace),
            home=self.setup_home_of(environment),
            shared_home=self.shared_home(environment),
            repository=self.repository(environment),
            size=environment.size,
        )

    def furnish(self, environment: Environment, recipe: Recipe, addition: Addition) -> None:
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
        if home or recipe.skills or recipe.plugins:
            sync_tree(self._extras.root / environment.id)

    @asynccontextmanager
    async def changing(self, environment: Environment) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if environment.lease:
                await stack.enter_async_context(self._leases.changing(environment.lease))
            if environment.skills or environment.plugins or environment.has_setup:
                await stack.enter_async_context(self._extras.changing(environment.id))
            yield

    def setup_home_of(self, environment: Environment) -> Path:
        return self._extras.root / environment.id / "home"

    def _plugins_of(self, environment: Environment) -> Path:
        return self._extras.root / environment.id / "plugins"

    def _skills_of(self, environment: Environment) -> Path:
        return self._extras.root / environment.id / "skills"
