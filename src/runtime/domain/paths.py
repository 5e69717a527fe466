"""Paths as the API writes them, and as names below a workspace."""

import os
from pathlib import PurePosixPath

MOUNT = PurePosixPath("/workspace")
MAX_DEPTH = 100

Parts = tuple[str, ...]
"""The names that lead from a workspace to something in it."""

# The spec refuses writes to these. Here they are kept out of listings and from being bound.
_CONTROL_DIRECTORIES = frozenset(
    {".agents", ".claude", ".codex", ".cursor", ".git", ".qoder", ".qwen", ".ssh"}
)


def is_control_directory(name: str) -> bool:
    """Whether what lies in a directory of this name decides what the next turn runs."""
    return name.casefold() in _CONTROL_DIRECTORIES


def parts_of(path: str, workspace: str | None = None) -> Parts | None:
    """Read a path that is relative, below `/workspace`, or below the workspace's host path.

    `None` is for one that leads anywhere else.
    """
    normal = PurePosixPath(os.path.normpath(path))
    if not normal.is_absolute():
        return None if ".." in normal.parts else normal.parts
    for root in (workspace, MOUNT):
        if root and normal.is_relative_to(root):
            return normal.relative_to(root).parts
    return None


def api_path(parts: Parts) -> str:
    """JSON cannot carry a name that is not UTF-8, so its stray bytes are replaced."""
    return os.fsencode(MOUNT.joinpath(*parts)).decode(errors="replace")
