"""Release 0.1.0, taken from the repository's history. It runs on today's libraries and CLIs."""

import compileall
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.server import REPOSITORY

VERSION = "0.1.0"
_COMMIT = "f2a8d125c6e8a7b4d249ee00c40749bc91e09e68"


def import_path() -> Path:
    """With this as `PYTHONPATH`, `agent_sandbox` is the release."""
    return Path(_unpacked().name, ".dev")


@cache
def _unpacked() -> TemporaryDirectory[str]:
    command = ["git", "archive", _COMMIT, ".dev", "src", "openapi"]
    archive = subprocess.run(command, cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        raise SystemExit(
            f"This row runs release {VERSION}, so it needs a clone with its whole history. "
            f"git says: {archive.stderr.decode().strip()}"
        )
    directory = TemporaryDirectory(prefix="abx-release-")
    subprocess.run(["tar", "-x", "-C", directory.name], input=archive.stdout, check=True)
    compileall.compile_dir(directory.name, quiet=1)
    return directory
