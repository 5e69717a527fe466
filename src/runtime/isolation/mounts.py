"""What is mounted where in a bubblewrap sandbox."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from agent_sandbox.runtime.isolation.descriptors import Descriptors
from agent_sandbox.runtime.isolation.launcher import Launch, Outline, PathMap, Program
from agent_sandbox.runtime.isolation.view import Access, Layout

TMP = Path("/tmp")
SHM = Path("/dev/shm")
HOME = Path("/agent/home")
SCRATCH = Path("/agent/scratch")
_WORKSPACE = Path("/workspace")
_AGENT = Path("/agent")


class Bind(NamedTuple):
    source: Path
    target: Path
    writable: bool


class Mounts:
    """Those of one launch."""

    def __init__(self, launch: Launch, layout: Layout, workspaces: Path) -> None:
        """What lies in the state directory gets a fixed path, which holds when that is moved.

        It stays at its host path as well, which an older conversation or script may name.
        """
        self.layout = layout
        self._launch = launch
        self._taken = {path.parts[:2] for path in layout}
        places = {}
        if launch.workspace.is_relative_to(workspaces) and self._is_vacant(_WORKSPACE):
            places[launch.workspace] = _WORKSPACE
        if self._is_vacant(_AGENT):
            places |= {launch.home: HOME, launch.scratch: SCRATCH}
            if launch.shared_home:
                places[launch.shared_home] = _AGENT / "user"
            for skill in launch.skills:
                # One in a plugin stays there, since it may refer to the plugin's other files.
                if not any(map(skill.is_relative_to, (launch.workspace, *launch.readable))):
                    places[skill] = _AGENT / "skills" / skill.name
        self.paths = PathMap(places)
        # Mount points must not be made in a directory that the agent controls, so /tmp is the
        # launch's own directory only if nothing else lies beneath it.
        self.temp = TMP if self._is_vacant(TMP) else self.paths.inside(launch.temp)
        self.scratch_in_memory = launch.scratch_files is not None and launch.scratch in places

    @property
    def in_memory(self) -> list[Path]:
        """The tmpfs mounts that the agent can write."""
        return [SHM, *[TMP] * (self.temp != TMP), *[SCRATCH] * self.scratch_in_memory]

    @property
    def elsewhere(self) -> list[Bind]:
        """The directories that appear at another path than their own."""
        launch = self._launch
        # A bound workspace is worked in at its host path, and /workspace is a second way to it.
        places = {launch.workspace: _WORKSPACE} if self._is_vacant(_WORKSPACE) else {}
        places |= {launch.temp: TMP} if self.temp == TMP else {}
        writable = (launch.home, launch.temp, *launch.work_directories)
        return [
            Bind(path, place, path in writable)
            for path, place in (places | dict(self.paths.places)).items()
            if place != SCRATCH
        ]

    @property
    def can_come_late(self) -> bool:
        """Whether its own directories can be mounted in a sandbox that is already running.

        Not if one lies in another mount or holds one, which takes an order, or unsealing that one.
        """
        launch = self._launch
        own = {launch.home, *launch.work_directories, *launch.readable, *launch.skills}
        outer: Path | None = None
        for path in self.layout:
            if outer is None or path.parts[: len(outer.parts)] != outer.parts:
                outer = path
            elif path in own or outer in own:
                return False
        return self._is_vacant(_AGENT) and not launch.writable

    def beyond(self, present: Layout) -> list[Bind] | None:
        """What a sandbox with that layout lacks. `None` if it is more than directories to bind."""
        lacking = {path: entry for path, entry in self.layout.items() if present.get(path) != entry}
        if not set(lacking.values()) <= {Access.READ, Access.WRITE}:
            return None
        in_place = (Bind(path, path, entry is Access.WRITE) for path, entry in lacking.items())
        return [*self.elsewhere, *in_place]

    def options(self, descriptors: Descriptors) -> Iterator[str]:
        launch = self._launch
        yield from _first_options(self.paths.inside(launch.cwd or launch.workspace), self.in_memory)
        if self.scratch_in_memory:
            yield from _file_options(SCRATCH, launch.scratch_files or {}, descriptors)
        for bind in self.elsewhere:
            yield from _bind_options(bind, descriptors)
        yield from _last_options(self.layout, descriptors)

    def _is_vacant(self, directory: Path) -> bool:
        return directory.parts not in self._taken


def standby_options(
    outline: Outline, program: Program, layout: Layout, descriptors: Descriptors
) -> Iterator[str]:
    """Empty directories stand in for a launch's own, which will be mounted over them."""
    yield from _first_options(program.cwd, [SHM, TMP, HOME, *filter(None, [outline.scratch])])
    for directory in (outline.workspace, outline.user_home, outline.temp):
        yield from ("--dir", str(directory))
    yield from _file_options(SCRATCH, program.scratch_files, descriptors)
    yield from _file_options(HOME, program.home_files, descriptors)
    yield from _last_options(layout, descriptors)


def _first_options(cwd: Path, in_memory: list[Path]) -> Iterator[str]:
    yield from ("--proc", "/proc", "--dev", "/dev", "--chdir", str(cwd))
    for path in in_memory:
        yield from ("--tmpfs", str(path))


def _file_options(
    directory: Path, files: Mapping[str, bytes | Path], descriptors: Descriptors
) -> Iterator[str]:
    """A path as the value is a symbolic link's target."""
    for name, content in files.items():
        if isinstance(content, Path):
            yield from ("--symlink", str(content), str(directory / name))
        else:
            yield from ("--file", descriptors.hold_bytes(content), str(directory / name))


def _last_options(layout: Layout, descriptors: Descriptors) -> Iterator[str]:
    # Root needs no capability to change the kernel's settings through /proc.
    sealed = ["/", "/dev", "/proc"] if os.geteuid() == 0 else ["/", "/dev"]
    for path, entry in layout.items():
        match entry:
            case Path():
                yield from ("--symlink", str(entry), str(path))
            case Access.SYSTEM:
                yield from ("--ro-bind-try", str(path), str(path))
            case Access.READ | Access.WRITE:
                yield from _bind_options(Bind(path, path, entry is Access.WRITE), descriptors)
            case Access.HIDDEN if path.is_dir():
                yield from ("--tmpfs", str(path))
                sealed.append(str(path))
            case Access.HIDDEN:
                yield from ("--ro-bind", os.devnull, str(path))
    for directory in sealed:
        yield from ("--remount-ro", directory)


def _bind_options(bind: Bind, descriptors: Descriptors) -> tuple[str, ...]:
    option = "--bind-fd" if bind.writable else "--ro-bind-fd"
    return option, descriptors.pin(bind.source), str(bind.target)
