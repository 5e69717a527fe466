"""Holds one sandbox to its limits."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from pathlib import Path

from agent_sandbox.runtime.disk.ownership import account_for
from agent_sandbox.runtime.domain.config import MIB, Config
from agent_sandbox.runtime.domain.sizes import SCALES
from agent_sandbox.runtime.isolation.launcher import Launch
from agent_sandbox.runtime.isolation.limits import usage
from agent_sandbox.runtime.isolation.limits.census import Family, Group
from agent_sandbox.runtime.isolation.limits.disk import DiskMeter
from agent_sandbox.runtime.isolation.limits.killing import kill
from agent_sandbox.runtime.isolation.limits.memory_files import MemoryFiles
from agent_sandbox.runtime.isolation.limits.priority import CLI_SCORE, COMMAND_SCORE, demote

_QUIET_SECONDS = 2  # between looks at a CLI that runs no command
_EXACT_SECONDS = 2  # between the costly measurements of memory, unless the cheap one is too high
_STRIKES = 100  # looks in a row that find too much memory, after which the CLI goes too
_SCATTERED = 1 / 4  # if no command has this share of the processes, they are one storm in disguise

log = logging.getLogger(__name__)

Recount = Callable[[], Group]


class Sandbox:
    def __init__(
        self, config: Config, launch: Launch, memory_mounts: Sequence[Path], walker: Executor
    ) -> None:
        scale = SCALES[launch.size]
        self._max_memory = int(config.max_memory_bytes * scale)
        self._max_tasks = int(config.max_pids * scale)
        self._max_disk = int(config.max_disk_bytes * scale)
        self._launch = launch
        self.account = account_for(launch.workspace)
        self._memory_files = MemoryFiles(memory_mounts)
        homes = [launch.home, *filter(None, [launch.shared_home])]
        if launch.workspace.is_relative_to(config.state_dir.resolve()):
            own, bound = [*homes, launch.workspace], None
        else:
            own, bound = homes, launch.workspace
        self._disk = DiskMeter(own, bound, self._max_disk, walker)
        self._strikes = 0
        self._known: set[int] = set()
        self._look_at = self._measure_exactly_at = 0.0

    def is_due(self, processes: Group) -> bool:
        return time.monotonic() >= self._look_at or self._known != {p.pid for p in processes}

    def inspect(self, processes: Group, recount: Recount) -> None:
        family = self._family(processes)
        if not self._check_tasks(family, recount):
            self._check_memory(family, recount)
        self._check_disk(family, recount)
        for process in family.everyone:
            if process.pid not in self._known:
                demote(process.pid, CLI_SCORE if process in family.cli else COMMAND_SCORE)
        self._known = {process.pid for process in processes}
        busy = family.commands or self._disk.walking or self._strikes
        self._look_at = 0 if busy else time.monotonic() + _QUIET_SECONDS

    def _check_tasks(self, family: Family, recount: Recount) -> bool:
        own = usage.tasks(family.cli)
        counts = {key: usage.tasks(group) for key, group in family.commands.items()}
        if own + sum(counts.values()) <= self._max_tasks:
            return False
        limit = f"{self._max_tasks} processes and threads (ABX_AGENTS_MAX_PIDS)"
        if own > self._max_tasks:
            self._kill(lambda now: now.cli, limit, recount)
        elif max(counts.values()) < sum(counts.values()) * _SCATTERED:
            self._kill(lambda now: Family([], now.commands).everyone, limit, recount)
        else:
            self._kill_command(max(counts, key=counts.__getitem__), limit, recount)
        return True

    def _check_memory(self, family: Family, recount: Recount) -> None:
        files = self._memory_files.size(family.everyone)
        may_be_over = usage.resident_bytes(family.everyone) + files > self._max_memory
        strikes, self._strikes = self._strikes, 0
        if not (may_be_over or (family.commands and time.monotonic() > self._measure_exactly_at)):
            return
        self._measure_exactly_at = time.monotonic() + _EXACT_SECONDS
        # Twice, since a child shares all of its parent's memory between `vfork` and `exec`.
        for _ in range(2):
            own = usage.memory(family.cli)
            commands = {key: usage.memory(group) for key, group in family.commands.items()}
            private, shared = map(sum, zip(own, *commands.values(), strict=True))
            if private + max(shared, files) <= self._max_memory:
                return
        limit = f"{_amount(self._max_memory)} of memory (ABX_AGENTS_MAX_MEMORY_BYTES)"
        sizes = {key: sum(memory) for key, memory in commands.items()}
        self._strikes = strikes + 1
        if sum(own) > self._max_memory or self._strikes > _STRIKES or not (sizes or files):
            self._kill(lambda now: now.cli, limit, recount)
        elif files > max(sizes.values(), default=0):
            self._free_memory_files(family, files, limit, recount)
        else:
            self._kill_command(max(sizes, key=sizes.__getitem__), limit, recount)

    def _free_memory_files(self, family: Family, size: int, limit: str, recount: Recount) -> None:
        shares = {
            key: usage.written_bytes(group) + usage.memory(group).shared
            for key, group in family.commands.items()
        }
        if writers := [key for key in shares if shares[key] >= min(size / 8, MIB)]:
            why = f"{limit}, counting its files in memory. The largest of those were removed"
            self._kill_command(max(writers, key=shares.__getitem__), why, recount)
        else:
            log.warning("Files in memory were removed from a sandbox that passed %s.", limit)
        self._memory_files.remove_largest(family.cli, size // 2)

    def _check_disk(self, family: Family, recount: Recount) -> None:
        if command := self._disk.offender(family):
            limit = f"{_amount(self._max_disk)} of disk (ABX_AGENTS_MAX_DISK_BYTES)"
            self._kill_command(command, f"{limit}. Remove files before writing more", recount)

    def _kill_command(self, command: int, limit: str, recount: Recount) -> None:
        self._kill(lambda now: now.commands.get(command, []), limit, recount)

    def _kill(self, choose: Callable[[Family], Group], limit: str, recount: Recount) -> None:
        reason = f"Killed: the environment passed its limit of {limit}."
        kill(lambda: choose(self._family(recount())), reason, self._launch.home)
        log.warning("%s Its workspace is %s.", reason, self._launch.workspace)

    def _family(self, processes: Group) -> Family:
        return Family.of(processes, has_cli=self._launch.is_cli)


def _amount(size: int) -> str:
    return f"{size / MIB:.0f} MiB"
