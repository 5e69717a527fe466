"""Removes a directory tree, whatever permissions and depth an agent gave it."""

import logging
import os
import secrets
import stat
from pathlib import Path

from agent_sandbox.runtime.disk.tree import listable, opened

logger = logging.getLogger(__name__)


def remove_at_once(path: Path) -> bool:
    """Remove a file, a link or an empty directory. Returns whether the path is gone."""
    try:
        if stat.S_ISDIR(path.lstat().st_mode):
            path.rmdir()
        else:
            path.unlink()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def remove(path: Path) -> None:
    """Remove a tree without following its links, whatever its permissions and depth.

    `shutil.rmtree` fails on both. Here each directory is first moved to the top, so the work needs
    no recursion and only a few descriptors.
    """
    if remove_at_once(path):
        return
    path.chmod(stat.S_IRWXU)
    with opened(path.parent.resolve(), (path.name,)) as top:
        waiting = _clear(top, ".")
        while waiting:
            name = waiting.pop()
            waiting += _clear(top, name)
            os.rmdir(name, dir_fd=top)
    path.rmdir()


def remove_or_warn(path: Path) -> bool:
    try:
        remove(path)
    except OSError as error:
        logger.warning("%s could not be removed: %s", path, error)
        return False
    return True


def _clear(top: int, name: str) -> list[str]:
    """Unlink a directory's files and move its directories to `top`, where they get new names."""
    moved = []
    with listable(top, name) as directory:
        for child in os.listdir(directory):  # noqa: PTH208 (a descriptor)
            if stat.S_ISDIR(os.lstat(child, dir_fd=directory).st_mode):
                moved.append(secrets.token_hex(16))
                os.chmod(child, stat.S_IRWXU, dir_fd=directory)
                os.rename(child, moved[-1], src_dir_fd=directory, dst_dir_fd=top)
            else:
                os.unlink(child, dir_fd=directory)
    return moved
