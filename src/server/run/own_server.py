"""The server that `run` starts when none is running. As a program, this module is that server.

Its state is its directory's alone. With the usual state it would take up another server's queued
turns and automations, and cut them off as the command ends.
"""

import asyncio
import json
import os
import secrets
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from agent_sandbox.server.run.api import Api, RunError

_LISTENING = "Listening on "
_LONGEST_LOG_LINE = 2**24
# What belongs to the operator's service. An empty variable counts as not set.
_UNSET = (
    "ABX_AGENTS_DATABASE_URL",
    "ABX_AGENTS_RESPONSES_WORKSPACE",
    "ABX_AGENTS_SECRET_KEY",
    "ABX_SERVER_POLICY",
    "ABX_SERVER_POLICY_FILE",
)


@asynccontextmanager
async def own_server(root: Path, warn: Callable[[str], None]) -> AsyncIterator[Api]:
    token = secrets.token_urlsafe()
    settings = dict.fromkeys(_UNSET, "") | {
        "ABX_AGENTS_STATE_DIR": str(root / "state"),
        "ABX_AGENTS_WORKSPACE": str(root / "workspace"),
        "ABX_SERVER_ENABLED_GROUPS": "agents",
        "ABX_SERVER_TOKEN": token,
        "ABX_SERVER_LOG_FORMAT": "json",
        "ABX_SERVER_LOG_LEVEL": "warning",
        "ABX_SERVER_DRAIN_TIMEOUT": "0",
    }
    process = await asyncio.create_subprocess_exec(
        # Without -P, a module that an agent wrote in this directory would run unconfined.
        *(sys.executable, "-P", "-m", __name__),
        env=os.environ | settings,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        limit=_LONGEST_LOG_LINE,
        start_new_session=True,  # Ctrl-C is for the turn
    )
    assert process.stdin and process.stdout
    url: asyncio.Future[str] = asyncio.get_running_loop().create_future()
    reading = asyncio.create_task(_read_log(process.stdout, url, warn))
    try:
        async with Api(await url, token) as api:
            yield api
    finally:
        process.stdin.close()
        await reading
        await process.wait()


async def _read_log(
    log: asyncio.StreamReader, url: asyncio.Future[str], warn: Callable[[str], None]
) -> None:
    """Passes on faults and weak isolation. What fails a turn is told with the turn."""
    unlogged = ""
    async for line in log:
        if not line.startswith(b"{"):
            unlogged += line.decode(errors="replace")
            continue
        entry = json.loads(line)
        level, message = entry["level"], entry["message"]
        if message.startswith(_LISTENING) and not url.done():
            url.set_result(message.removeprefix(_LISTENING))
        elif level == "error" or (level == "warning" and message.startswith("Isolation")):
            warn(message)
    if url.done():
        return
    reason = unlogged.removeprefix("agent-sandbox: ").strip()
    if reason.startswith("Another server is using"):
        reason = "Another `run` is at work in this directory. For several at once, start a server."
    url.set_exception(RunError(reason or "The server stopped as it started."))


def _stop_with_parent() -> None:
    """The pipe closes however `run` ends, also when it is killed."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    from agent_sandbox.server.cli import main

    threading.Thread(target=_stop_with_parent, daemon=True).start()
    sys.exit(main(["serve", "--port", "0"]))
