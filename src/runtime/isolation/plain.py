"""Launching with no confinement of ours."""

import os
import sys
from pathlib import Path

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.directories import prepare_directories
from agent_sandbox.runtime.isolation.launcher import Isolation, Launch, Launcher, Process
from agent_sandbox.runtime.isolation.process import Spawner
from agent_sandbox.runtime.isolation.protected import hidden_paths
from agent_sandbox.runtime.isolation.variables import inherited_variables, variables_for

_REAPER = Path(__file__).with_name("reaper.py")

ONLY_CODEX = (
    "Outside Linux only Codex can be confined, by its own sandbox. For Qwen Code and setup "
    "commands, run the server on Linux, or unconfined with ABX_AGENTS_ISOLATION=none."
)


def reaper_command(*arguments: str) -> list[str]:
    return [sys.executable, "-I", "-S", str(_REAPER), str(os.getpid()), *arguments]


class PlainLauncher(Launcher):
    isolation: Isolation = "none"

    def __init__(self, config: Config, spawner: Spawner) -> None:
        self.inherited = inherited_variables(config)
        self._spawner = spawner

    async def spawn(self, launch: Launch) -> Process:
        await prepare_directories(launch)
        return await self._spawner.spawn(
            launch,
            reaper_command(*launch.argv),
            variables_for(launch.env, self.inherited, launch.user_home, launch.temp),
            launch.cwd or launch.workspace,
        )


class CliSandboxLauncher(PlainLauncher):
    """Leaves confinement to the CLI, and starts nothing that has none."""

    isolation = "cli_sandbox"

    def __init__(self, config: Config, state: StateDirectory, spawner: Spawner) -> None:
        super().__init__(config, spawner)
        self.hidden = hidden_paths(config, state)

    async def spawn(self, launch: Launch) -> Process:
        if not launch.confines_itself:
            raise TurnFailed("sandbox_error", ONLY_CODEX)
        return await super().spawn(launch)
