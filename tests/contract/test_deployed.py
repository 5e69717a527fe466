"""`make contract` passes on a sound server, and leaves it as it was."""

import re
import subprocess
import sys

from tests.contract.stage import token_of
from tests.support.server import REPOSITORY


def check(url, token):
    return subprocess.run(
        [sys.executable, "-m", "tests.contract.deployed", url],
        env={"ABX_SERVER_TOKEN": token},
        cwd=REPOSITORY,
        capture_output=True,
        text=True,
    )


def test_it_passes_with_only_reads_and_refusals(no_features):
    server = no_features["first"].server

    run = check(server.url, token_of("first"))

    assert run.returncode == 0, run.stdout + run.stderr
    writes = re.findall(r"(?:POST|DELETE) /\S+ status=(\d+)", server.log)
    assert set(writes) == {"400", "404"}


def test_a_wrong_token_gets_advice(no_features):
    run = check(no_features["first"].server.url, "wrong")

    assert run.returncode == 1
    assert "ABX_SERVER_TOKEN" in run.stderr
