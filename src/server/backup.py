"""A copy of the state directory, which is itself a state directory, with its records in SQLite."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from agent_sandbox.runtime.disk.state_directory import StateDirectory
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.engine.homes import copy_homes
from agent_sandbox.runtime.isolation.protected import clear_of, hidden_paths
from agent_sandbox.runtime.isolation.toolchains import toolchain_paths
from agent_sandbox.runtime.store.database import database_of
from agent_sandbox.runtime.store.snapshots import session_ids
from agent_sandbox.runtime.workspaces.records import Environment


async def back_up(config: Config, target: Path) -> None:
    """The target appears whole or not at all, and only its user can read it."""
    state, target = StateDirectory(config.state_dir), target.resolve()
    state.require()
    if target.exists() or target.is_relative_to(state.root):
        raise ConfigError(f"{target} must be a new directory, outside the state directory.")
    database = database_of(state, config.database_url)
    bound = map(msgspec.json.decode, await database.bodies(Environment.TABLE, kind="bound"))
    _refuse_if_agents_see(config, bound, target)
    try:
        state.note_backup(target)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as scratch:
            copy = StateDirectory(Path(scratch) / "state")
            copy.root.mkdir(mode=0o700)
            # Files are written before the records that name them, so they are copied after those.
            # But a change to a template removes its former file, so these are copied before too.
            if state.templates.exists():
                _copy_tree(state.templates, copy.templates)
            await database.snapshot(copy.database)
            copy_homes(session_ids(copy.database), state.homes, copy.homes, _copy_tree)
            left_out = (*state.database_files, state.postgres_marker, state.homes, state.cache)
            _copy_tree(state.root, copy.root, [path.name for path in left_out])
            copy.root.rename(target)
    except OSError as error:
        raise ConfigError(f"No back-up was made: {error}") from None


def _refuse_if_agents_see(config: Config, bound: Iterable[dict[str, Any]], target: Path) -> None:
    """The copy's mode is no guard against them, since they run as the server's user."""
    hidden = hidden_paths(config, StateDirectory(config.state_dir))
    places = (record.get(key) for record in bound for key in ("workspace", "repository"))
    for why, paths in {
        "ABX_AGENTS_WORKSPACE": [config.workspace],
        "ABX_AGENTS_RESPONSES_WORKSPACE": [config.responses_workspace or config.workspace],
        "ABX_AGENTS_READABLE_PATHS": config.readable_paths,
        "ABX_AGENTS_WRITABLE_PATHS": config.writable_paths,
        "a caller has bound it as a workspace": map(Path, filter(None, places)),
        "it holds programs": [Path("/usr"), *clear_of(hidden, toolchain_paths(config.environ))],
    }.items():
        for path in paths:
            if path.is_absolute() and target.is_relative_to(path.resolve()):
                raise ConfigError(
                    f"Agents can read {path} ({why}), and a back-up holds the secret key "
                    "and every conversation. Choose a directory outside it."
                )


def _copy_tree(source: Path, target: Path, left_out: Sequence[str] = ()) -> None:
    try:
        shutil.copytree(
            source,
            target,
            symlinks=True,
            ignore=lambda directory, _: left_out if Path(directory) == source else [],
            copy_function=_copy_file,
            dirs_exist_ok=True,
        )
    except shutil.Error as error:
        # A running agent may remove its files as we go.
        for path, _, reason in error.args[0]:
            if os.path.lexists(path):
                raise OSError(reason) from None


def _copy_file(source: str, target: str) -> None:
    """Sockets and pipes hold nothing to keep."""
    if stat.S_ISREG(os.lstat(source).st_mode):
        shutil.copy2(source, target, follow_symlinks=False)
