"""Running the scripts and tools of clients/ on the pinned Node."""

import subprocess

from tests.support.server import PINNED_CLIS, REPOSITORY, SYSTEM_PATH

CLIENTS = REPOSITORY / "clients"
TOOLS = CLIENTS / "node_modules" / ".bin"


def node(*args, cwd=None, **env):
    assert TOOLS.exists(), "The Node tools are not installed: run `make clients`."
    return subprocess.run(
        [PINNED_CLIS / "node", *args],
        cwd=cwd,
        env={"PATH": SYSTEM_PATH, **env},
        capture_output=True,
        text=True,
    )


def output_of(*args, **options):
    result = node(*args, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
