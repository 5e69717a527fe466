"""Finds the repository of a linked git worktree, which lies outside the workspace.

The workspace's `.git` file names it, but an agent can write that file. So it counts only if the
repository's own record of the worktree, which is out of that agent's reach, names the file back.
"""

import os
from contextlib import suppress
from pathlib import Path

from agent_sandbox.runtime.disk.tree import is_directory, read_file

_MAX_BYTES = 8192


def linked_repository(workspace: Path) -> Path | None:
    """The directory that all of a repository's worktrees share, such as `/srv/app/.git`."""
    with suppress(OSError, ValueError):  # a path in a file can hold a NUL
        record = _named_in(workspace, ".git", "gitdir: ")
        repository = record.parent.parent
        if (
            record.parent.name == "worktrees"
            and not (record.is_relative_to(workspace) or workspace.is_relative_to(record))
            and _named_in(record, "gitdir") == workspace / ".git"
            and _named_in(record, "commondir") == repository
            and is_directory(repository, ("objects",))
        ):
            return repository
    return None


def _named_in(directory: Path, name: str, prefix: str = "") -> Path:
    """The path in one of git's files, which may be relative. No link is followed."""
    text = os.fsdecode(read_file(str(directory), (name,), _MAX_BYTES) or b"").rstrip("\r\n")
    if not text.startswith(prefix):
        raise ValueError(name)
    # `normpath` keeps a leading `//`, which would then compare as another root.
    return Path("/", os.path.normpath(directory / text.removeprefix(prefix)).lstrip("/"))
