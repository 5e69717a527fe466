"""Keeps the machine's certificate authorities from Codex itself, and not from its commands.

Codex 0.177 parses all of them in each turn, although the gateway is plain HTTP. It refuses an empty
list, so it gets one self-signed certificate. That has expired, is constrained to names under
`.invalid`, and its key was never saved.
"""

from pathlib import Path

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.isolation.launcher import Launcher

VARIABLE = "SSL_CERT_FILE"
FILE = Path(__file__).with_name("no_authority.pem")


def for_commands(plan: Plan, launcher: Launcher) -> dict[str, str]:
    """The variable as any other program in this sandbox would have it."""
    usual = dict(launcher.inherited)
    if plan.network and launcher.proxied:
        usual |= plan.network.variables()
    return {VARIABLE: usual[VARIABLE]} if VARIABLE in usual else {}
