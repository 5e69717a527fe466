"""Whether a large store, or a long session, slows the server down.

Turns run on the stand-in CLI, since a real one would hide the server's share.
"""

import os
import subprocess
import sys
from collections.abc import AsyncIterator
from functools import partial
from time import perf_counter

from benchmarks.client import SESSIONS, Client, connected
from benchmarks.figures import Figure, medians
from benchmarks.model import SHORT
from benchmarks.rig import Rig, cpu_seconds
from benchmarks.seed import Seeded, seed
from tests.support.server import Server

_TARGET = 1.2
_OF_A_SESSION = ("items", "turns", "traces", "artifacts", "subagents")
_OF_THE_OWNER = (
    *("agents", "agents/environments", "agents/environments/templates"),
    *("files", "models", "vaults", "webhook_endpoints"),
)


async def many_sessions(rig: Rig) -> AsyncIterator[Figure]:
    count = rig.count(1_000_000)
    over = f"{count:,} sessions over 100"
    large, small = rig.server_with_standin(), rig.server_with_standin()
    stored = await seed(large, count), await seed(small, 100)

    sides = partial(_start_up, large), partial(_start_up, small)
    yield Figure(f"Start-up, {over}", *await medians(*sides, rounds=rig.count(6)), _TARGET)

    with large, small:
        # On the same core, or the one that happens to share the client's answers sooner.
        for server in (large, small):
            os.sched_setaffinity(server.process.pid, {max(os.sched_getaffinity(0))})
        async with connected(large.port) as one, connected(small.port) as other:
            pages = []
            large_lists, small_lists = map(_lists, stored)
            for name, path in large_lists.items():
                sides = partial(_page, one, path), partial(_page, other, small_lists[name])
                times = await medians(*sides, rounds=rig.count(200))
                pages.append(Figure(f"A page of the worst list ({name}), {over}", *times, _TARGET))
            yield max(pages, key=lambda figure: figure.ratio)

            times = await medians(
                partial(one.turn, stored[0][50].id, SHORT, checked=False),
                partial(other.turn, stored[1][50].id, SHORT, checked=False),
                rounds=rig.count(300),
            )
            yield Figure(f"A turn, {over} (stand-in)", *times, _TARGET)


async def long_session(rig: Rig) -> AsyncIterator[Figure]:
    async def share(client: Client, session_id: str) -> float:
        before = cpu_seconds(server.process.pid)
        await client.turn(session_id, SHORT, checked=False)
        return cpu_seconds(server.process.pid) - before

    count = rig.count(10_000)
    server = rig.server_with_standin()
    [long] = await seed(server, sessions=1, items=count)
    with server:
        async with connected(server.port) as client:
            sides = partial(share, client, long.id), partial(share, client, await client.create())
            costs = await medians(*sides, rounds=rig.count(100), rest=0.005)
    yield Figure(
        f"Server CPU for a turn, {count:,} items over a new session (stand-in)", *costs, 1.5
    )


def _lists(sessions: list[Seeded]) -> dict[str, str]:
    """Each gives as many entries in the small store as in the large one."""
    middle = sessions[len(sessions) // 2]
    ticket = f"metadata[ticket]={middle.ticket}"
    return {
        "newest sessions": SESSIONS,
        "oldest sessions": f"{SESSIONS}?order=asc",
        "sessions after a cursor": f"{SESSIONS}?after={middle.id}",
        "sessions of an agent": f"{SESSIONS}?agent_id={middle.agent_id}",
        "sessions by activity": f"{SESSIONS}?activity=idle",
        "sessions by a common word": f"{SESSIONS}?query=all",
        "sessions by common metadata": f"{SESSIONS}?metadata[team]=all",
        "sessions by rare metadata": f"{SESSIONS}?{ticket}",
        "sessions by two keys": f"{SESSIONS}?metadata[team]=all&{ticket}",
        "sessions by agent and metadata": (
            f"{SESSIONS}?agent_id={middle.agent_id}&metadata[team]=all"
        ),
        **{name: f"{SESSIONS}/{middle.id}/{name}" for name in _OF_A_SESSION},
        **{name: f"/v1/{name}" for name in _OF_THE_OWNER},
    }


async def _page(client: Client, path: str) -> float:
    started = perf_counter()
    await client.call("GET", path)
    return perf_counter() - started


async def _start_up(server: Server) -> float:
    """Read from a pipe: `Server.start` polls a log file, which would blur the time."""
    command = [sys.executable, "-m", "agent_sandbox.server", "--port", "0"]
    started = perf_counter()
    with subprocess.Popen(command, env=server.env, stderr=subprocess.PIPE) as process:
        if not any(b"Listening" in line for line in process.stderr):
            raise RuntimeError("The server did not start.")
        seconds = perf_counter() - started
        process.terminate()
        process.communicate()
    return seconds
