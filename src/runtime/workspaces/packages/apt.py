"""The machine's apt sources, for an apt that runs in a sandbox and has a state of its own."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# Not auth.conf or apt.conf, which may hold passwords. The proxy logs in to the mirrors.
_SETTINGS = (
    *("sources.list", "sources.list.d/*", "preferences", "preferences.d/*"),
    *("trusted.gpg", "trusted.gpg.d/*"),
)
_DIRECTORIES = ("apt.conf.d", "preferences.d", "sources.list.d", "trusted.gpg.d")
_NAMED_BY_PATH = ("/etc/apt/keyrings", "/etc/apt/trusted.gpg.d", "/var/lib/dpkg/status")
_LOGIN = re.compile(rb"(?<=://)[^/\s]*@")


def copy_settings(environ: Mapping[str, str], target: Path) -> list[Path]:
    """Fill `target` as /etc/apt is filled. Gives what else apt must be able to read."""
    source = _settings_directory(environ)
    for directory in _DIRECTORIES:
        (target / directory).mkdir(parents=True)
    for path in (path for pattern in _SETTINGS for path in source.glob(pattern)):
        name = path.relative_to(source)
        with suppress(PermissionError, IsADirectoryError):
            data = path.read_bytes()
            is_sources = name.parts[0].startswith("sources")
            (target / name).write_bytes(_LOGIN.sub(b"", data) if is_sources else data)
    return [path.resolve() for path in map(Path, _NAMED_BY_PATH) if path.exists()]


def _settings_directory(environ: Mapping[str, str]) -> Path:
    with suppress(KeyError, OSError):
        if named := re.search(r'Dir::Etc\s+"(/[^"]*)"', Path(environ["APT_CONFIG"]).read_text()):
            return Path(named[1])
    return Path("/etc/apt")
