"""Checks whether a directory can be made or written, without changing anything."""

import os
from pathlib import Path


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.lexists(place))


def why_unusable(path: Path, *, may_be_read_only: bool = False) -> str | None:
    """Why this user cannot make the directory or write in it, as a clause. `None` if they can.

    With `may_be_read_only`, a directory that exists need not be writable.
    """
    nearest = nearest_existing(path)
    if not nearest.is_dir():
        return f"{nearest} is not a directory"
    if os.access(nearest, os.W_OK | os.X_OK) or (may_be_read_only and nearest == path):
        return None
    return f"{nearest} cannot be written"
