"""Finds the processes of each sandbox, and which command each belongs to."""

import os
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

GONE = (psutil.Error, OSError)
"""What asking about a process raises once it has ended, or if it is closed to us."""

# A process is looked at once. One that took a stranger's number between two counts is found when
# the strangers are forgotten.
_FORGET_SECONDS = 30

Group = list[psutil.Process]


class Census:
    """A supervisor adopts orphans, so a sandbox is its supervisor and all that descend from it."""

    def __init__(self) -> None:
        self._members: dict[int, tuple[int, psutil.Process]] = {}  # with their supervisor's id
        self._strangers: set[int] = set()
        self._forget_at = 0.0

    def count(self, supervisors: Collection[int]) -> dict[int, Group]:
        """By supervisor, which is first in its group. Parents come before their children."""
        if time.monotonic() > self._forget_at:
            self._strangers.clear()
            self._forget_at = time.monotonic() + _FORGET_SECONDS
        alive = set(psutil.pids())
        self._members = {pid: each for pid, each in self._members.items() if pid in alive}
        self._strangers &= alive
        if not self._strangers.isdisjoint(supervisors):  # it was seen before it was announced
            self._strangers.clear()
        self._place(alive - self._strangers - self._members.keys(), supervisors)
        families = defaultdict(list)
        for supervisor, process in self._members.values():
            families[supervisor].append(process)
        return families

    def _place(self, new: set[int], supervisors: Collection[int]) -> None:
        """One whose parent has just ended stays unplaced, until the next count."""
        children = defaultdict(list)
        for pid in new:
            with suppress(*GONE):
                process = psutil.Process(pid)
                if pid in supervisors:
                    self._members[pid] = (pid, process)
                else:
                    children[process.ppid()].append(process)
        placed = [p for p in children if p == 0 or p in self._members or p in self._strangers]
        for parent in placed:
            for child in children.pop(parent, ()):
                if parent in self._members:
                    self._members[child.pid] = (self._members[parent][0], child)
                else:
                    self._strangers.add(child.pid)
                placed.append(child.pid)
        # Parents that cannot be seen, as under `hidepid`, are in no sandbox.
        for parent, hidden in children.items():
            if parent not in new and psutil.pid_exists(parent):
                self._strangers.update(child.pid for child in hidden)


def last_process_id() -> bytes | None:
    """It changes whenever a process or thread starts, and is far cheaper than a count."""
    with suppress(OSError):
        return Path("/proc/loadavg").read_bytes().split()[-1]
    return None


@dataclass(frozen=True, slots=True)
class Family:
    """A sandbox's processes, without their supervisor."""

    cli: Group
    commands: dict[int, Group]  # by the process session of each one's first process

    @classmethod
    def of(cls, processes: Group, *, has_cli: bool) -> "Family":
        """Both CLIs give each command a session of its own. With no CLI, all is one command."""
        family, descendants = cls([], {}), processes[1:]
        if not has_cli:
            return cls([], {processes[0].pid: descendants} if descendants else {})
        own_session = None
        command_of: dict[int, int] = {}
        for process in sorted(descendants, key=lambda each: each.create_time()):
            with suppress(*GONE):
                session = os.getsid(process.pid)
                own_session = own_session or session
                command = command_of.get(process.ppid(), session)
                if command in (own_session, processes[0].pid):
                    family.cli.append(process)
                else:
                    command_of[process.pid] = command
                    family.commands.setdefault(command, []).append(process)
        return family

    @property
    def everyone(self) -> Group:
        return [*self.cli, *(each for command in self.commands.values() for each in command)]
