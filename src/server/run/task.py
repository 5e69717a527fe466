"""The task: the command's argument, and whatever is piped to it."""

import os
import select
import stat
import sys
from collections.abc import Callable

from agent_sandbox.runtime.domain.config import MIB
from agent_sandbox.server.run.api import RunError

_MAX_BYTES = 32 * MIB
_QUIET_SECONDS = 2


def read_task(argument: str | None, note: Callable[[str], None]) -> str:
    parts = [os.fsencode(argument)] if argument and argument != "-" else []
    if sys.stdin and (argument == "-" or _is_fed(has_argument=bool(parts))):
        if not select.select([sys.stdin], [], [], _QUIET_SECONDS)[0]:
            note(
                "Reading standard input to its end. If it has nothing for the task, add </dev/null."
            )
        parts.append(sys.stdin.buffer.read(_MAX_BYTES + 1))
        if len(parts[-1]) > _MAX_BYTES:
            raise RunError(f"Standard input is past {_MAX_BYTES // MIB} MiB. Name a file instead.")
    try:
        task = b"\n\n".join(part for part in parts if part.strip()).decode()
    except UnicodeDecodeError:
        raise RunError("The task must be UTF-8 text.") from None
    if not task:
        raise RunError('Give a task, as in: agent-sandbox run "Fix the tests", or pipe one in.')
    return task


def _is_fed(has_argument: bool) -> bool:
    """Beside an argument a socket is not read: Node leaves one open with nothing in it."""
    mode = os.fstat(sys.stdin.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or (stat.S_ISSOCK(mode) and not has_argument)
