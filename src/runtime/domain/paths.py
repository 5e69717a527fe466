"""Converts between the API's paths and path components below a workspace."""

import os
from pathlib import PurePosixPath

MOUNT = PurePosixPath("/workspace")
MAX_DEPTH = 100

Parts = tuple[str, ...]
"""The components of a path, relative to a workspace."""

# The spec refuses writes to these. Here they are kept out of listings and from being bound.
_CONTROL_DIRECTORIES = frozenset(
    {".agents", ".claude", ".codex", ".cursor", ".git", ".qoder", ".qwen", ".ssh"}
)


def is_control_directory(name: str) -> bool:
    """Whether a directory of this name, such as `.git`, holds config that can run commands."""
    return name.casefold() in _CONTROL_DIRECTORIES


def parts_of(path: str, workspace: str | None = None) -> Parts | None:
    """Split a path that is relative, below `/workspace`, or below the workspace's host path.

    Returns `None` for a path outside the workspace.
    """
    normal = PurePosixPath(os.path.normpath(path))
    if not normal.is_absolute():
        return None if ".." in normal.parts else normal.parts
    for root in (workspace, MOUNT):
        if root and normal.is_relative_to(root):
            return normal.relative_to(root).parts
    return None


def api_path(parts: Parts) -> str:
    """The path below `/workspace`. Bytes that are not UTF-8 are replaced, for JSON's sake."""
    return os.fsencode(MOUNT.joinpath(*parts)).decode(errors="replace")
