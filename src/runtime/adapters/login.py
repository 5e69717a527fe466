"""The operator's own login to a CLI, for ABX_AGENTS_CLI_LOGIN."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.net.proxy.targets import Target, parse_url

_BASE_URL = re.compile(r"""base_?url"?\s*[:=]\s*["']?(https?://[^\s"']+)""", re.IGNORECASE)


def login_files(
    config: Config, *, variable: str, folder: str, names: Sequence[str], command: str
) -> dict[str, Path]:
    """By name, those of the files that exist in the CLI's directory."""
    directory = Path(config.environ.get(variable) or Path(config.environ.get("HOME", ""), folder))
    found = {name: (directory / name).resolve() for name in names if (directory / name).is_file()}
    if not found:
        raise TurnFailed(
            "authentication_error",
            f"ABX_AGENTS_CLI_LOGIN is on, but {directory} holds no login. As the server's user, "
            f"run {command}.",
        )
    return found


def base_urls(file: Path) -> list[str]:
    """The model endpoints that a settings or `.env` file names."""
    try:
        return _BASE_URL.findall(file.read_text(errors="replace"))
    except OSError:
        return []


def endpoints(urls: Iterable[str]) -> list[Target]:
    found = []
    for url in urls:
        with suppress(ValueError):  # the CLI's to complain of
            found.append(parse_url(url).target)
    return found
