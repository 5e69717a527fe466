"""Which launcher this machine gets. A sandbox is believed only once a command has run in it."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_sandbox.runtime.disk.ownership import can_hand_over
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError, TurnFailed
from agent_sandbox.runtime.isolation import advice
from agent_sandbox.runtime.isolation.bubblewrap import BubblewrapLauncher
from agent_sandbox.runtime.isolation.kernel_filters import apply_filters, can_close_ports
from agent_sandbox.runtime.isolation.landlock import LandlockLauncher, apply_landlock_filters
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher
from agent_sandbox.runtime.isolation.plain import ONLY_CODEX, CliSandboxLauncher, PlainLauncher
from agent_sandbox.runtime.isolation.process import Spawner
from agent_sandbox.runtime.isolation.ruleset import PORTS_SINCE, landlock_version
from agent_sandbox.runtime.isolation.toolchains import bundled_bubblewrap

ON_LINUX = sys.platform == "linux"
_PROBE_SECONDS = 20
_NOTHING = ("/bin/sh", "-c", ":")


class _Unusable(Exception):
    """A sandbox does not work here. The message says why."""


async def choose_launcher(config: Config, state: StateDirectory) -> Launcher:
    """Raises `ConfigError` if agents cannot be confined as the settings ask."""
    if config.isolation == "none":
        return PlainLauncher(config, Spawner(config))
    launcher = await _first_that_works(config, state)
    notices = [launcher.notice]
    if config.open_port and not launcher.proxied and not can_close_ports():
        if config.isolation == "bubblewrap":
            raise ConfigError(advice.API_IN_REACH)
        launcher.api_in_reach = True
        notices.append(advice.API_IN_REACH)
    if os.geteuid() == 0 and not can_hand_over():
        notices.append(advice.FILES_STAY_ROOTS)
    launcher.notice = " ".join(filter(None, notices)) or None
    return launcher


async def _first_that_works(config: Config, state: StateDirectory) -> Launcher:
    if ON_LINUX:
        rungs = [("bubblewrap", _bubblewrap), ("landlock", _landlock)]
    else:
        rungs = [("Codex's own sandbox", _codex_sandbox)]
    problems = []
    for name, attempt in rungs:
        if config.isolation in ("auto", name):
            try:
                launcher = await attempt(config, state)
            except _Unusable as reason:
                problems.append(f"{name} cannot be used: {reason}.")
                continue
            if problems:
                mend = advice.for_bubblewrap()
                launcher.notice = " ".join([*problems, launcher.notice or "", mend])
            return launcher
    mend = advice.for_bubblewrap() if ON_LINUX else "Run the server on Linux."
    raise ConfigError(" ".join([*problems, mend, advice.OR_UNCONFINED]))


async def _bubblewrap(config: Config, state: StateDirectory) -> Launcher:
    system, bundled = _find("bwrap", config), bundled_bubblewrap(config.environ)
    reasons = [] if system else ["`bwrap` is not on PATH"]
    # In a network of its own, the API's port number is free for an agent's servers.
    closed_port = config.open_port if config.network == "host" else None
    spawner = await _spawner(config, lambda: apply_filters(closed_port))
    for program in filter(None, (system, bundled)):
        launcher = BubblewrapLauncher(str(program), config, state, spawner)
        try:
            await _probe(launcher, state, *_NOTHING)
        except _Unusable as reason:
            reasons.append(str(reason))
            continue
        launcher.detail = f"at {program}" + "".join(f" (not the system's: {r})" for r in reasons)
        return launcher
    raise _Unusable("; the one in Codex's package: ".join(dict.fromkeys(reasons)))


async def _landlock(config: Config, state: StateDirectory) -> Launcher:
    if landlock_version() < PORTS_SINCE:
        raise _Unusable("it takes Linux 6.7 or later on x86-64 or ARM64, with Landlock switched on")
    spawner = await _spawner(config, lambda: apply_landlock_filters(config))
    launcher = LandlockLauncher(config, state, spawner)
    await _probe(launcher, state, *_NOTHING)
    launcher.notice = advice.UNDER_LANDLOCK
    return launcher


async def _codex_sandbox(config: Config, state: StateDirectory) -> Launcher:
    codex = _find("codex", config)
    if codex is None:
        raise _Unusable("`codex` is not on PATH")
    spawner = await _spawner(config, lambda: apply_filters(config.open_port))
    launcher = CliSandboxLauncher(config, state, spawner)
    await _probe(launcher, state, str(codex), "sandbox", "--", "true")
    launcher.notice = ONLY_CODEX
    return launcher


def _find(program: str, config: Config) -> Path | None:
    found = shutil.which(program, path=config.environ.get("PATH"))
    return Path(found).absolute() if found else None


async def _spawner(config: Config, apply: Callable[[], None]) -> Spawner:
    spawner = Spawner(config)
    try:
        await spawner.restrict(apply)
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
