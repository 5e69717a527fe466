import subprocess
import sys

import pytest

from tests.support.server import REPOSITORY


@pytest.fixture
def example(tmp_path):
    """Run an example as a user would, in `tmp_path`, and give what it printed."""

    def run(path, *args, server=None, cli="codex", typed="", env=None):
        done = subprocess.run(
            [sys.executable, REPOSITORY / "examples" / path, *args],
            env=(env or {})
            | ({"ABX_SERVER_URL": server.url, "AGENT_MODEL": cli} if server else {}),
            cwd=tmp_path,
            input=typed,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
