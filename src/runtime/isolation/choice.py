"""Which launcher this machine gets."""

from agent_sandbox.runtime.config import Config
from agent_sandbox.runtime.isolation.launcher import Launcher
from agent_sandbox.runtime.isolation.plain import PlainLauncher
from agent_sandbox.runtime.isolation.process import Spawner
from agent_sandbox.runtime.state import StateDirectory


async def choose_launcher(config: Config, state: StateDirectory) -> Launcher:
    return PlainLauncher(config, Spawner(config.max_line_bytes))
