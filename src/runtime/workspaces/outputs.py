"""Finds what is new or changed under a workspace's `outputs/`.

It asks the file system each time, since on a shared volume no notification tells of another
machine's writes. A directory's stamp changes when a name in it does, so a scan can pass over the
files of an unchanged one, and then misses only a file that was rewritten in place.
"""

import math
import os
from array import array
from contextlib import suppress
from typing import NamedTuple

from agent_sandbox.runtime.disk.listings import Stamp, stamp_of
from agent_sandbox.runtime.disk.tree import listable, opened
from agent_sandbox.runtime.domain.paths import MAX_DEPTH, Parts

OUTPUTS = "outputs"


class Directory(NamedTuple):
    stamp: Stamp
    files: "array[int]"  # for each, a hash of its name and of numbers that change when it does
    children: list[str]


Scan = dict[Parts, Directory]


def size_of(scan: Scan) -> int:
    """How many files and directories it has."""
    return sum(1 + len(directory.files) for directory in scan.values())


def bytes_in(scan: Scan) -> int:
    """About how much memory it takes."""
    return 500 * (1 + len(scan)) + 8 * size_of(scan)


def is_git(name: str) -> bool:
    return name.casefold() == ".git"


def exists(workspace: str) -> bool:
    return os.access(f"{workspace}/{OUTPUTS}", os.F_OK)


def scan(workspace: str, trusted: Scan, as_of: float = math.inf) -> Scan:
    """Takes unchanged directories from `trusted`. Leaves out what has changed since `as_of`."""
    return _Scanner(trusted, None, as_of).run(workspace)


def changes(workspace: str, baseline: Scan) -> tuple[Scan, list[Parts]]:
    """A scan, and in order the files in it that differ from the baseline."""
    scanner = _Scanner({}, baseline, math.inf)
    return scanner.run(workspace), sorted(scanner.changed)


class _Scanner:
    def __init__(self, trusted: Scan, baseline: Scan | None, as_of: float) -> None:
        self.changed: list[Parts] = []
        self._found: Scan = {}
        self._trusted = trusted
        self._baseline = baseline
        self._as_of = as_of

    def run(self, workspace: str) -> Scan:
        with suppress(OSError), opened(workspace) as top:
            self._visit(top, (OUTPUTS,))
        return self._found

    def _visit(self, parent: int, parts: Parts) -> None:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            status = os.lstat(parts[-1], dir_fd=parent)
            # A directory that is moved keeps its mtime, and its files keep their ctimes.
            if status.st_ctime > self._as_of >= status.st_mtime:
                return
            known, stamp = self._trusted.get(parts), stamp_of(status)
            if known and known.stamp != stamp:
                known = None
            if known and not known.children:
                self._found[parts] = known
                return
            with listable(parent, parts[-1]) as descriptor:
                directory = self._found[parts] = known or self._read(descriptor, parts, stamp)
                for child in directory.children:
                    self._visit(descriptor, (*parts, child))

    def _read(self, descriptor: int, parts: Parts, stamp: Stamp) -> Directory:
        files, children = {}, []
        with os.scandir(descriptor) as entries:
            for entry in entries:
                name = entry.name
                try:
                    if entry.is_file(follow_symlinks=False):
                        status = entry.stat(follow_symlinks=False)
                        if status.st_ctime <= self._as_of:
                            mark = name, status.st_ino, status.st_size, status.st_mtime_ns
                            files[hash(mark)] = name
                    elif entry.is_dir(follow_symlinks=False) and not is_git(name):
                        children.append(name)
                except FileNotFoundError:
                    continue
        directory = Directory(stamp, array("q", files), children if _has_room(parts) else [])
        if self._baseline is not None:
            before = self._baseline.get(parts)
            if before is None or before.files != directory.files:
                new = files.keys() - (before.files if before else ())
                self.changed += [(*parts, files[mark]) for mark in new]
        return directory


def _has_room(parts: Parts) -> bool:
    return len(parts) + 1 < MAX_DEPTH
