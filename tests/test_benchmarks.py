"""The benchmark reaches into the store and the adapters, so a change there can break it."""

import re
import subprocess
import sys

from tests.support.server import REPOSITORY


def test_rows_can_be_run_singly_and_each_gives_a_ratio():
    command = [sys.executable, "-m", "benchmarks", "--quick", "read", "long-session"]

    run = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    assert len(re.findall(r"\d\.\d\d\N{MULTIPLICATION SIGN}", run.stdout)) == 2
