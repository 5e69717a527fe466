"""Launching under Landlock and seccomp, which need no namespace.

The agent sees the host's file system and network, and the kernel refuses what is not in its view.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.isolation import seccomp
from agent_sandbox.runtime.isolation.descriptors import Descriptors
from agent_sandbox.runtime.isolation.directories import (
    account_of,
    not_laid_out,
    prepare_directories,
)
from agent_sandbox.runtime.isolation.kernel_filters import apply_filters
from agent_sandbox.runtime.isolation.launcher import Isolation, Launch, Launcher, Process
from agent_sandbox.runtime.isolation.namespace import with_proxy
from agent_sandbox.runtime.isolation.plain import reaper_command
from agent_sandbox.runtime.isolation.process import Spawner
from agent_sandbox.runtime.isolation.ruleset import (
    SCOPES_SINCE,
    UNIX_SOCKETS_SINCE,
    Files,
    Ports,
    Ruleset,
    Scopes,
    landlock_version,
)
from agent_sandbox.runtime.isolation.syscalls import NUMBERS
from agent_sandbox.runtime.isolation.variables import inherited_variables, variables_for
from agent_sandbox.runtime.isolation.view import Access, Layout, View

_EVERYTHING = ~Files.NONE
_READING = Files.READ | Files.LIST | Files.EXECUTE
_WRITING = _EVERYTHING & ~Files.MAKE_DEVICE

# Not /tmp, /dev/shm or /dev/pts, which all sessions and the operator would share. Programs need
# /proc/self. Of a process outside the sandbox, Landlock closes all that takes the right to trace.
_DEVICES = ("/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero")
_KERNEL = {
    **dict.fromkeys(map(Path, _DEVICES), Files.READ | Files.WRITE | Files.TRUNCATE | Files.IOCTL),
    Path("/proc"): Files.READ | Files.LIST,
}


def apply_landlock_filters(config: Config) -> None:
    """What is the same for every launch, and so can bind the spawning thread."""
    apply_filters(config.open_port, under_file_rules=True)
    seccomp.install([*seccomp.harmful_files(), *seccomp.neighbours()])
    if config.network == "proxy":
        seccomp.install([*seccomp.all_but_tcp(), *seccomp.listening()])
    if landlock_version() < UNIX_SOCKETS_SINCE:  # Docker's or systemd's would be a way out
        seccomp.install(seccomp.unix_sockets())


class LandlockLauncher(Launcher):
    isolation: Isolation = "landlock"

    def __init__(self, config: Config, state: StateDirectory, spawner: Spawner) -> None:
        self.inherited = inherited_variables(config)
        self._view = View(config, state, self.inherited)
        self._spawner = spawner
        self._state = state
        self.proxied = config.network == "proxy"

    async def spawn(self, launch: Launch) -> Process:
        launch = with_proxy(launch, shared_port=True) if self.proxied else launch
        await prepare_directories(launch)
        account = await account_of(launch, self._state)
        layout = self._view.layout(launch)
        variables = variables_for(launch.env, self.inherited, launch.user_home, launch.temp)
        with Descriptors() as descriptors:
            try:
                ruleset = descriptors.enter_context(_ruleset(layout, self._open_ports(launch)))
                confinement = [
                    *_signal_guard(descriptors),
                    "--confine",
                    descriptors.share(ruleset.descriptor),
                    # Not in the reaper's environment, where LD_PRELOAD would act unconfined.
                    descriptors.hold(f"{name}={value}" for name, value in variables.items()),
                    *map(str, account or (os.getuid(), os.getgid())),
                ]
            except OSError as error:
                raise not_laid_out(error) from error
            argv = reaper_command(*confinement, *launch.argv)
            cwd = launch.cwd or launch.workspace
            return await self._spawner.spawn(launch, argv, {}, cwd, descriptors.numbers)

    def _open_ports(self, launch: Launch) -> Collection[int] | None:
        """The only TCP ports that the launch may connect to. `None` leaves all open."""
        if not self.proxied:
            return None
        return launch.network.ports() if launch.network else ()


def _signal_guard(descriptors: Descriptors) -> list[str]:
    if landlock_version() >= SCOPES_SINCE:
        return []
    code = descriptors.hold_bytes(seccomp.compiled(seccomp.signals()))
    return ["--guard-signals", str(NUMBERS["seccomp"]), code]


def _ruleset(layout: Layout, open_ports: Collection[int] | None) -> Ruleset:
    ports = Ports.NONE if open_ports is None else Ports.BIND | Ports.CONNECT
    ruleset = Ruleset(_EVERYTHING, ports, Scopes.ABSTRACT_SOCKETS | Scopes.SIGNALS)
    try:
        for port in open_ports or ():
            ruleset.allow_connecting(port)
        for path, rights in _grants(layout):
            with Descriptors() as pinned, suppress(FileNotFoundError):
                ruleset.allow_beneath(int(pinned.pin(path)), rights)
    except BaseException:
        ruleset.__exit__()
        raise
    return ruleset


def _grants(layout: Layout) -> Iterator[tuple[Path, Files]]:
    yield from _KERNEL.items()
    hidden = [path for path, entry in layout.items() if entry is Access.HIDDEN]
    for path, entry in layout.items():
        if entry in (Access.SYSTEM, Access.READ, Access.WRITE):
            rights = _WRITING if entry is Access.WRITE else _READING
            yield from ((part, rights) for part in _all_but(hidden, path))


def _all_but(hidden: list[Path], path: Path) -> Iterator[Path]:
    """Landlock can only allow, so a directory that holds a hidden path is given entry by entry."""
    if not any(each.is_relative_to(path) for each in hidden):
        yield path
    elif path not in hidden:
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from _all_but(hidden, entry)
