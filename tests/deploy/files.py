"""What is under deploy/, and the tools that read it."""

import os
import subprocess
from collections import defaultdict

from tests.support.server import REPOSITORY

DEPLOY = REPOSITORY / "deploy"
CHART = DEPLOY / "helm" / "agent-sandbox"
UNIT = DEPLOY / "systemd" / "agent-sandbox.service"
STOP_SECONDS = 10  # after the drain, as docs/reference/server.md has it


class Refused(Exception):
    """A tool failed. The message is its output."""


def run(*command, input=None, **env):
    done = subprocess.run(
        list(map(str, command)), input=input, env=os.environ | env, capture_output=True, text=True
    )
    if done.returncode:
        raise Refused(done.stdout + done.stderr)
    return done.stdout


def unit_settings():
    """The words of each setting, over all its lines."""
    settings = defaultdict(list)
    for line in UNIT.read_text().splitlines():
        if "=" in line and not line.startswith("#"):
            name, _, value = line.partition("=")
            settings[name] += value.split()
    return settings


def unit_environment():
    return dict(pair.split("=") for pair in unit_settings()["Environment"])
