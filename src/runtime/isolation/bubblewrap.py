"""Launching inside bubblewrap."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from agent_sandbox.runtime.disk.ownership import Account, account_for
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.domain.sizes import SCALES, Size
from agent_sandbox.runtime.isolation import seccomp
from agent_sandbox.runtime.isolation.descriptors import Descriptors
from agent_sandbox.runtime.isolation.directories import (
    account_of,
    not_laid_out,
    prepare_directories,
)
from agent_sandbox.runtime.isolation.launcher import (
    Isolation,
    Launch,
    Launcher,
    Outline,
    PathMap,
    Process,
    Program,
    Standby,
)
from agent_sandbox.runtime.isolation.mounts import HOME, SCRATCH, Mounts, standby_options
from agent_sandbox.runtime.isolation.namespace import (
    NamespaceHelper,
    Namespaces,
    Startup,
    with_proxy,
)
from agent_sandbox.runtime.isolation.orphans import Orphans
from agent_sandbox.runtime.isolation.process import Spawner, Supervised
from agent_sandbox.runtime.isolation.syscalls import NUMBERS
from agent_sandbox.runtime.isolation.user_namespaces import entering_as
from agent_sandbox.runtime.isolation.variables import inherited_variables, variables_for
from agent_sandbox.runtime.isolation.view import Layout, View
from agent_sandbox.runtime.net.proxy.proxy import Network

_CONFINEMENT = (
    *("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1"),
)
_OVER_ROOTS_FILES = ("--cap-add", "CAP_DAC_OVERRIDE")

# bubblewrap does not wait for its own init, but does for this one, and the kernel ends a PID
# namespace's other processes before its init. A waiting shell reaps orphans too.
_INIT = '"$@"; exit'

# From Linux 5.14, the limit on a user's processes counts only those in the same user namespace.
_COUNTS_PER_NAMESPACE = [int(n) for n in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]
_CEILING = "{{ ulimit -p {0} || ulimit -u {0}; }} 2>/dev/null; "  # dash's option, and then bash's


class BubblewrapLauncher(Launcher):
    isolation: Isolation = "bubblewrap"

    def __init__(self, bwrap: str, config: Config, state: StateDirectory, spawner: Spawner) -> None:
        self._bwrap = bwrap
        self.inherited = inherited_variables(config)
        self._view = View(config, state, self.inherited)
        self._max_pids = config.max_pids
        self._spawner = spawner
        self._state = state
        self._workspaces = state.workspaces.resolve()
        self.proxied = config.network == "proxy"
        self._helper = NamespaceHelper()
        self._filter = seccomp.compiled(seccomp.harmful_files())
        self._orphans = Orphans(state)

    async def recover(self) -> None:
        await asyncio.to_thread(self._orphans.kill)

    def paths(self, launch: Launch) -> PathMap:
        return self._mounts(launch).paths

    async def spawn(self, launch: Launch) -> Process:
        launch, mounts, account = await self._prepare(launch)
        home = mounts.paths.inside(launch.user_home)
        process, _ = await self._start(
            launch.argv,
            variables_for(launch.env, self.inherited, home, mounts.temp),
            mounts.options,
            account,
            launch.size,
            launch.network,
        )
        await self._spawner.supervise(process, launch, mounts.in_memory)
        return process

    def outline(self, launch: Launch) -> Outline | None:
        mounts, network = self._mounts(launch), launch.network if self.proxied else None
        if not (NUMBERS and mounts.can_come_late):
            return None
        return Outline(
            workspace=mounts.paths.inside(launch.workspace),
            home=HOME,
            user_home=mounts.paths.inside(launch.user_home),
            temp=mounts.temp,
            scratch=SCRATCH if mounts.scratch_in_memory else None,
            account=account_for(launch.workspace),
            size=launch.size,
            variables=tuple(network.variables().items()) if network else (),
            readable=tuple(network.files) if network else (),
        )

    async def stand_by(self, outline: Outline, program: Program) -> Standby:
        layout = self._view.layout_with([*program.readable, *outline.readable])
        own = {**dict(outline.variables), **program.env}
        process, namespaces = await self._start(
            program.argv,
            variables_for(own, self.inherited, outline.user_home, outline.temp),
            partial(standby_options, outline, program, layout),
            outline.account,
            outline.size,
            network=None,
        )
        return Standby(process, partial(self._assign, process, namespaces, layout))

    async def _assign(
        self, process: Supervised, namespaces: Namespaces | None, present: Layout, launch: Launch
    ) -> None:
        launch, mounts, _ = await self._prepare(launch)
        if namespaces is None or (binds := mounts.beyond(present)) is None:
            raise TurnFailed("sandbox_error", "The sandbox does not fit the launch.")
        try:
            await self._helper.furnish(namespaces, launch.network if self.proxied else None, binds)
        except OSError as error:
            raise not_laid_out(error) from error
        await self._spawner.supervise(process, launch, mounts.in_memory)

    def _mounts(self, launch: Launch) -> Mounts:
        return Mounts(launch, self._view.layout(launch), self._workspaces)

    async def _prepare(self, launch: Launch) -> tuple[Launch, Mounts, Account | None]:
        launch = with_proxy(launch) if self.proxied else launch
        mounts = self._mounts(launch)
        await prepare_directories(launch, scratch_in_memory=mounts.scratch_in_memory)
        return launch, mounts, await account_of(launch, self._state)

    async def _start(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        mount_options: Callable[[Descriptors], Iterable[str]],
        account: Account | None,
        size: Size,
        network: Network | None,
    ) -> tuple[Supervised, Namespaces | None]:
        with Descriptors() as descriptors, Startup(own_network=self.proxied) as startup:
            try:
                entry = await entering_as(account, descriptors) if account else []
                options = [*_CONFINEMENT, *(_OVER_ROOTS_FILES if account else ["--unshare-user"])]
                options += mount_options(descriptors)
                if NUMBERS:
                    options += ["--seccomp", descriptors.hold_bytes(self._filter)]
                options += startup.options
                # Not in bubblewrap's own environment, where LD_PRELOAD would act outside the
                # sandbox, and not on its command line, which every user can read.
                for name, value in variables.items():
                    options += ["--setenv", name, value]
                init = f"{'' if account else self._ceiling(size)}{_INIT} {self._orphans.mark}"
                argv = [
                    *entry,
                    self._bwrap,
                    "--args",
                    descriptors.hold(options),
                    *("/bin/sh", "-c", init, "sh"),
                    *command,
                ]
            except OSError as error:
                raise not_laid_out(error) from error
            inherited = [*descriptors.numbers, *startup.descriptors]
            process = await self._spawner.start(argv, {}, Path("/"), inherited)
            return process, await startup.connect(process, self._helper, network)

    def _ceiling(self, size: Size) -> str:
        """Holds a fork bomb until the watchdog looks. It needs a user namespace of its own."""
        most = int(2 * self._max_pids * SCALES[size])
        return _CEILING.format(most) if _COUNTS_PER_NAMESPACE else ""
