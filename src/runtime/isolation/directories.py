"""A launch's directories, any of which an agent may have tampered with since the last launch."""

import stat
from contextlib import suppress
from pathlib import Path

from agent_sandbox.runtime.disk.ownership import Account, account_for, hand_over
from agent_sandbox.runtime.disk.removal import remove
from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.disk.threads import run_to_end
from agent_sandbox.runtime.domain.errors import TurnFailed
from agent_sandbox.runtime.isolation.launcher import Launch

# The operator's own configuration is out of sight, and without an identity git makes no commit.
# A repository's other worktrees are out of sight too, and `git gc` would take them for deleted.
_GITCONFIG = "[user]\nname = Agent\nemail = agent@localhost\n[gc]\nworktreePruneExpire = never\n"


async def prepare_directories(launch: Launch, *, scratch_in_memory: bool = False) -> None:
    """Check the workspace, and make the private directories."""
    if not launch.workspace.is_dir() or launch.workspace.resolve() != launch.workspace:
        raise replaced(launch.workspace)
    try:
        launch.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for private in (launch.user_home, launch.temp):
            with suppress(FileNotFoundError):
                if not stat.S_ISDIR(private.lstat().st_mode):
                    private.unlink()
            private.mkdir(mode=0o700, exist_ok=True)
        # Mode "x" follows no link. Whatever the agent has put here, or locked, is left to it.
        gitconfig = launch.user_home / ".gitconfig"
        with suppress(FileExistsError, PermissionError), gitconfig.open("x") as file:
            file.write(_GITCONFIG)
        if launch.scratch_files is not None and not scratch_in_memory:
            await run_to_end(lambda: _renew_scratch(launch))
    except OSError as error:
        raise TurnFailed(
            "sandbox_error", f"The agent's private home could not be made: {error.strerror}."
        ) from error


def _renew_scratch(launch: Launch) -> None:
    remove(launch.scratch)
    launch.scratch.mkdir(mode=0o700)
    for name, content in (launch.scratch_files or {}).items():
        (launch.scratch / name).write_bytes(content)


async def account_of(launch: Launch, state: StateDirectory) -> Account | None:
    """Who a root server's launch runs as. That account gets the directories of the server's making.

    A workspace that a user bound is the user's, and no file in it changes its owner.
    """
    try:
        if account := account_for(launch.workspace):
            await run_to_end(lambda: hand_over(launch.home, account))
            if launch.shared_home:
                await run_to_end(lambda: hand_over(launch.user_home, account))
            ours = launch.workspace.is_relative_to(state.root.resolve())
            if ours and launch.workspace.stat().st_uid == 0:
                await run_to_end(lambda: hand_over(launch.workspace, account))
    except OSError as error:
        raise not_laid_out(error) from error
    return account


def not_laid_out(error: OSError) -> TurnFailed:
    return TurnFailed("sandbox_error", f"The sandbox could not be laid out: {error}.")


def replaced(path: Path) -> TurnFailed:
    return TurnFailed(
        "sandbox_error",
        f"{path} is gone, or a symbolic link has taken its place. Put the directory back.",
    )
