"""What programs on the server's PATH need in order to run, wherever they are installed."""

import platform
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

# Directories that hold installed tools and nothing personal, so that all of one can be shown.
_TOOL_ROOTS = {".nodenv", ".nvm", ".pyenv", ".rbenv", ".sdkman", ".volta", "node_modules"}
_BESIDE_BIN = ("include", "lib", "lib64", "libexec", "pyvenv.cfg")
_HOME_VARIABLES = ("GOROOT", "JAVA_HOME", "RUSTUP_HOME")
_INTERPRETERS = ("node", "python3")


def toolchain_paths(variables: Mapping[str, str]) -> list[Path]:
    search_path = variables.get("PATH", "")
    directories = [Path(entry) for entry in search_path.split(":")]
    # An interpreter in a virtual environment, or in ~/.local/bin, is a link to the real one.
    links = filter(None, (shutil.which(name, path=search_path) for name in _INTERPRETERS))
    directories += [hop.parent for link in links for hop in _hops(Path(link))]
    paths = [path for directory in directories for path in _installation(directory)]
    paths += [Path(variables[name]) for name in _HOME_VARIABLES if name in variables]
    return [path for path in dict.fromkeys(paths) if is_present(path)]


def bundled_bubblewrap(variables: Mapping[str, str]) -> Path | None:
    """The one that comes with Codex, whether `codex` is npm's launcher or the binary itself."""
    codex = shutil.which("codex", path=variables.get("PATH", ""))
    if codex is None:
        return None
    package = Path(codex).resolve().parent.parent
    vendored = f"codex-linux-*/vendor/{platform.machine()}-*/codex-resources/bwrap"
    candidates = (
        *package.glob("codex-resources/bwrap"),
        *package.glob(f"node_modules/@openai/{vendored}"),
        *package.parent.glob(vendored),
    )
    return candidates[0].resolve() if candidates else None


def _hops(link: Path) -> Iterator[Path]:
    while link.is_symlink():
        target = link.readlink()
        link = target if target.is_absolute() else link.resolve()
        yield link


def _installation(directory: Path) -> list[Path]:
    for parent in reversed(directory.parents):
        if parent.name in _TOOL_ROOTS:
            return [parent]
    if directory.name == "bin":
        return [directory, *(directory.with_name(name) for name in _BESIDE_BIN)]
    return [directory]


def is_present(path: Path) -> bool:
    try:
        return path.is_absolute() and ".." not in path.parts and path.exists()
    except PermissionError:  # another user's PATH, as `su` leaves it
        return False
