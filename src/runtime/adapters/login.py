"""The operator's own login to a CLI, for ABX_AGENTS_CLI_LOGIN."""

from collections.abc import Sequence
from pathlib import Path

from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import TurnFailed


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
