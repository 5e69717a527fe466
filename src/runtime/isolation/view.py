"""The file system as a confined agent sees it: an empty one, and what is listed here."""

import stat
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from pathlib import Path

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError, TurnFailed
from agent_sandbox.runtime.isolation.launcher import Launch
from agent_sandbox.runtime.isolation.protected import clear_of, hidden_paths, protected_paths
from agent_sandbox.runtime.isolation.toolchains import is_present, toolchain_paths
from agent_sandbox.runtime.isolation.variables import CERTIFICATES

_SYSTEM = "/bin /lib /lib32 /lib64 /nix/store /sbin /sys/devices/system/cpu /usr"

# Not all of /etc: it is where services keep their secrets, and a root server's agent owns them.
_ETC = """
    alternatives ca-certificates crypto-policies debian_version dpkg fonts gai.conf gitconfig group
    hosts java* ld.so.cache localtime lsb-release maven mime.types npmrc nsswitch.conf os-release
    passwd php pip.conf pki/ca-trust pki/tls/cert.pem pki/tls/certs protocols python3.* R
    resolv.conf services ssl/cert.pem ssl/certs ssl/openssl.cnf
"""


class Access(Enum):
    SYSTEM = auto()  # read-only, and out of any agent's reach, so it can be mounted by name
    READ = auto()
    WRITE = auto()
    HIDDEN = auto()


Layout = dict[Path, Access | Path]
"""What stands at each path. A path as the value is a symbolic link's target."""


class View:
    def __init__(self, config: Config, state: StateDirectory, variables: Mapping[str, str]) -> None:
        hidden = hidden_paths(config, state)
        protected = protected_paths(config, state)
        _refuse_overlap("READABLE", config.readable_paths, hidden, may_hold=True)
        _refuse_overlap("WRITABLE", config.writable_paths, protected, may_hold=False)
        if Path("/") in (path.resolve() for path in config.readable_paths):
            raise ConfigError("ABX_AGENTS_READABLE_PATHS names /. Name the directories in it.")
        tools = clear_of(hidden, [*toolchain_paths(variables), *_certificates(variables)])
        self._holders = {parent: path for path in protected for parent in path.parents}
        self._shared: Layout = {
            **_with_links([*_system_paths(), *tools], Access.SYSTEM),
            **_with_links(config.readable_paths, Access.READ),
            **_with_links(config.writable_paths, Access.WRITE),
            **dict.fromkeys(hidden, Access.HIDDEN),
        }

    def layout(self, launch: Launch) -> Layout:
        if held := self._holders.get(launch.workspace):
            raise TurnFailed(
                "sandbox_error",
                f"The workspace holds {held}, which agents are kept from. Use another directory.",
            )
        writable = (*launch.writable, launch.home, *launch.work_directories)
        return self.layout_with([*launch.readable, *launch.skills], writable)

    def layout_with(self, readable: Iterable[Path], writable: Iterable[Path] = ()) -> Layout:
        """Parents come first, and nothing that a parent already provides is repeated."""
        wanted = {
            **self._shared,
            **dict.fromkeys(readable, Access.READ),
            **dict.fromkeys(writable, Access.WRITE),
        }
        layout: Layout = {}
        around: list[tuple[tuple[str, ...], Access | Path]] = [((), Access.HIDDEN)]
        for path in sorted(wanted, key=lambda path: path.parts):
            while path.parts[: len(around[-1][0])] != around[-1][0]:
                around.pop()
            if _adds_to(around[-1][1], path, wanted[path]):
                layout[path] = wanted[path]
                around.append((path.parts, wanted[path]))
        return layout


def _adds_to(parent: Access | Path, path: Path, entry: Access | Path) -> bool:
    if isinstance(parent, Path):
        return False
    if entry is Access.HIDDEN:
        return parent is not Access.HIDDEN and is_present(path)
    return parent is Access.HIDDEN or (entry is Access.WRITE and parent is not Access.WRITE)


def _with_links(paths: Iterable[Path], access: Access) -> Layout:
    layout: Layout = {}
    for path in paths:
        layout[path] = real = path.resolve()
        layout[real] = access
    return layout


def _system_paths() -> Iterator[Path]:
    yield from filter(is_present, map(Path, _SYSTEM.split()))
    for pattern in _ETC.split():
        for path in filter(is_present, Path("/etc").glob(pattern)):
            if path.stat().st_mode & stat.S_IROTH:
                yield path


def _certificates(variables: Mapping[str, str]) -> Iterator[Path]:
    named = (entry for name in CERTIFICATES for entry in variables.get(name, "").split(":"))
    return filter(is_present, map(Path, named))


def _refuse_overlap(kind: str, paths: Iterable[Path], kept: list[Path], *, may_hold: bool) -> None:
    for path in paths:
        problem = f"ABX_AGENTS_{kind}_PATHS names {path}"
        if not is_present(path):
            raise ConfigError(f"{problem}, which does not exist.")
        real = path.resolve()
        for other in kept:
            if real.is_relative_to(other) or (other.is_relative_to(real) and not may_hold):
                raise ConfigError(f"{problem}, which overlaps {other}. Agents are kept from that.")
