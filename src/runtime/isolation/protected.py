"""What agents are kept from. All paths are resolved."""

import os
import pwd
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import agent_sandbox
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.isolation.toolchains import bundled_bubblewrap, toolchain_paths

_CREDENTIALS = (
    ".aws",
    ".azure",
    ".cargo/credentials.toml",
    ".codex",
    ".config",
    ".docker",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pypirc",
    ".qwen",
    ".ssh",
    "Library/Keychains",
)
_CREDENTIAL_VARIABLES = ("CODEX_HOME", "QWEN_HOME", "SSH_AUTH_SOCK")
_SYSTEM = ("/boot", "/dev", "/etc", "/proc", "/run/user", "/sys", "/usr/bin", "/usr/lib")


def hidden_paths(config: Config, state: StateDirectory) -> list[Path]:
    """What no agent may read."""
    return _resolved([state.root, *config.private_files, *_credentials(config)])


def protected_paths(config: Config, state: StateDirectory) -> list[Path]:
    """What no workspace may be, hold or lie in: what is hidden, and what the server runs.

    `state.workspaces` is exempt, although it lies in the state directory.
    """
    hidden = hidden_paths(config, state)
    code = [
        *map(Path, agent_sandbox.__path__),
        *(Path(root, part) for root in (sys.prefix, sys.base_prefix) for part in ("bin", "lib")),
        *clear_of(hidden, toolchain_paths(config.environ)),
        *filter(None, [bundled_bubblewrap(config.environ)]),
        *map(Path, _SYSTEM),
    ]
    return _resolved([*hidden, *code])


def clear_of(hidden: list[Path], paths: Iterable[Path]) -> list[Path]:
    """Those that neither hold nor lie in a hidden path. A home on PATH is no toolchain."""
    holders = {holder for path in hidden for holder in (path, *path.parents)}
    return [
        path
        for path in paths
        if (real := path.resolve()) not in holders and set(real.parents).isdisjoint(hidden)
    ]


def _credentials(config: Config) -> list[Path]:
    homes = [config.environ.get("HOME")]
    with suppress(KeyError):  # a container can run under an id that has no account
        homes.append(pwd.getpwuid(os.getuid()).pw_dir)
    return [
        *(Path(home, name) for home in homes if home for name in _CREDENTIALS),
        *(Path(path) for name in _CREDENTIAL_VARIABLES if (path := config.environ.get(name))),
    ]


def _resolved(paths: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(path.resolve() for path in paths))
