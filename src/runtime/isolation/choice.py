"""Which launcher this machine gets. A sandbox is believed only once a command has run in it."""

import asyncio
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError, TurnFailed
from agent_sandbox.runtime.isolation.bubblewrap import BubblewrapLauncher
from agent_sandbox.runtime.isolation.kernel_filters import apply_filters, can_close_ports
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher
from agent_sandbox.runtime.isolation.plain import CliSandboxLauncher, PlainLauncher
from agent_sandbox.runtime.isolation.process import Spawner

_PROBE_SECONDS = 20

_API_IN_REACH = (
    "This system cannot keep agents from calling the API, which asks for no token and is "
    "therefore a way out of their sandbox. Set ABX_SERVER_TOKEN, or use Linux 6.7 or later "
    "with Landlock."
)


class _Unusable(Exception):
    """A sandbox does not work here. The message says why."""


async def choose_launcher(config: Config, state: StateDirectory) -> Launcher:
    if config.isolation == "none":
        return _unconfined(config)
    try:
        launcher = await _bubblewrap(config, state)
    except _Unusable as reason:
        launcher = await _without_bubblewrap(config, state, f"bubblewrap cannot be used: {reason}.")
    if config.open_port and launcher.isolation != "none" and not can_close_ports():
        if config.isolation == "bubblewrap":
            raise ConfigError(_API_IN_REACH)
        launcher.api_in_reach = True
        launcher.notice = f"{launcher.notice or ''} {_API_IN_REACH}".strip()
    return launcher


def _unconfined(config: Config) -> Launcher:
    return PlainLauncher(config, Spawner(config.max_line_bytes))


async def _bubblewrap(config: Config, state: StateDirectory) -> Launcher:
    launcher = BubblewrapLauncher(
        _find("bwrap", config), config, state, await _filtered_spawner(config)
    )
    await _probe(launcher, state, "true")
    return launcher


async def _without_bubblewrap(config: Config, state: StateDirectory, problem: str) -> Launcher:
    remedy = "Install bubblewrap and allow user namespaces"
    if config.isolation == "bubblewrap":
        raise ConfigError(f"{problem} {remedy}, or change ABX_AGENTS_ISOLATION.")
    launcher: Launcher
    try:
        codex = _find("codex", config)
        launcher = CliSandboxLauncher(config, state, await _filtered_spawner(config))
        await _probe(launcher, state, codex, "sandbox", "--", "true")
    except _Unusable as reason:
        problem += f" Nor can Codex's own sandbox: {reason}."
        if config.several_owners:
            raise ConfigError(
                f"{problem} Each owner's agents could read and change the others' work. "
                f"{remedy}, or accept that with ABX_AGENTS_ISOLATION=none."
            ) from None
        launcher = _unconfined(config)
        outcome = "Agents run unconfined, with all the rights of the server's user."
    else:
        others = "cannot run" if config.several_owners else "run unconfined"
        outcome = f"Codex uses its own sandbox; Qwen Code and setup commands {others}."
    launcher.notice = f"{problem} {outcome} {remedy}."
    return launcher


def _find(program: str, config: Config) -> str:
    if found := shutil.which(program, path=config.environ.get("PATH")):
        return str(Path(found).absolute())
    raise _Unusable(f"`{program}` is not on PATH")


async def _filtered_spawner(config: Config) -> Spawner:
    spawner = Spawner(config.max_line_bytes)
    try:
        await spawner.restrict(lambda: apply_filters(config.open_port))
    except OSError as error:
        raise _Unusable(f"the kernel refused seccomp or Landlock rules ({error})") from error
    return spawner


async def _probe(launcher: Launcher, state: StateDirectory, *argv: str) -> None:
    with TemporaryDirectory(dir=state.cache, prefix="probe-") as name:
        scratch = Path(name).resolve()
        launch = Launch(
            argv=argv, env={}, workspace=scratch, home=scratch / "home", confines_itself=True
        )
        try:
            process = await launcher.spawn(launch)
        except TurnFailed as error:
            raise _Unusable(str(error).rstrip(".")) from error
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                complaint = (await process.stderr.read()).decode(errors="replace").strip()
                status = await process.wait()
        except TimeoutError:
            raise _Unusable(f"a trial run took over {_PROBE_SECONDS} s") from None
        finally:
            await process.stop()
    if status:
        last_line = complaint.rpartition("\n")[2].rstrip(".")
        raise _Unusable(last_line or f"a trial run exited with {status}")
