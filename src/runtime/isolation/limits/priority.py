"""Agents give way to the server for the CPU, and are killed first when memory runs out."""

import os
from contextlib import suppress
from pathlib import Path

NICENESS = 5  # above the server's
CLI_SCORE, COMMAND_SCORE = 500, 1000


def demote(pid: int, oom_score: int) -> None:
    """Children inherit both."""
    with suppress(OSError):
        wanted = os.getpriority(os.PRIO_PROCESS, 0) + NICENESS
        if os.getpriority(os.PRIO_PROCESS, pid) < wanted:
            os.setpriority(os.PRIO_PGRP, os.getpgid(pid), wanted)  # a group's takes in all threads
    with suppress(OSError):
        score = Path(f"/proc/{pid}/oom_score_adj")
        if int(score.read_bytes()) < oom_score:
            score.write_text(str(oom_score))
