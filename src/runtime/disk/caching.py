"""For a state directory on NFS, whose clients remember for up to a minute which names exist."""

import os
from contextlib import suppress
from pathlib import Path


def revalidate(directory: Path | str) -> None:
    """Make this machine see the names that another has just made or removed in a directory.

    Opening one asks the file server whether it has changed (close-to-open consistency).
    """
    with suppress(OSError):  # whoever looks next is told
        os.close(os.open(directory, os.O_RDONLY | os.O_DIRECTORY))
