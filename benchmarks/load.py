"""Many streams at once. The stand-in CLI writes the time of day into each delta."""

import asyncio
import resource
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, closing
from functools import partial
from statistics import quantiles

from benchmarks import release
from benchmarks.client import DELTA, SESSIONS, Connection, connected
from benchmarks.figures import Figure, interleaved, medians
from benchmarks.rig import Rig, cpu_seconds, peak_bytes, resident_bytes, service
from benchmarks.seed import seed
from tests.support.server import Server

IDLE_STREAMS = 1000
STREAMING = 32
INTERVAL = 0.02
_DELTAS = 200
_STAGGER = INTERVAL * (1 + 1 / STREAMING) / 2
_ROOM = {"ABX_AGENTS_MAX_TURNS": STREAMING, "ABX_AGENTS_MAX_PROCESSES": STREAMING}


async def load(rig: Rig) -> AsyncIterator[Figure]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    busy, quiet = rig.server_with_standin(**_ROOM), rig.server_with_standin(**_ROOM)
    ids = [session.id for session in await seed(busy, STREAMING + IDLE_STREAMS)]
    [lone] = await seed(quiet, 1)

    with busy, quiet, service("bare", "{}") as bare, ExitStack() as streams:
        for port in (busy.port, bare.port):
            async with connected(port) as client:
                await client.call("GET", f"{SESSIONS}/{ids[0]}")
        idle, least = resident_bytes(busy.process.pid), resident_bytes(bare.pid)

        for session_id in ids[STREAMING:]:
            stream = streams.enter_context(closing(await Connection.open(busy.port)))
            await stream.call("GET", f"{SESSIONS}/{session_id}/events")
        sides = (
            partial(_delays_of_all, busy.port, ids[:STREAMING]),
            partial(_delays_of_all, quiet.port, [lone.id]),
        )
        await interleaved(*sides, rounds=1)  # starts the CLIs
        samples = await interleaved(*sides, rounds=rig.count(4))
        loaded = peak_bytes(busy.process.pid)

    p99 = [quantiles([delay for run in side for delay in run], n=100)[-1] for side in samples]
    crowd = f"{IDLE_STREAMS:,} idle streams and {STREAMING} streaming sessions"
    yield Figure(f"p99 delta delay, {crowd} over one (stand-in)", *p99, 1.5)
    yield Figure("Server memory when idle, over bare Starlette", idle, least, 3, "MB")
    yield Figure(
        "Server memory at that load's peak, over the same (stand-in)", loaded, least, 6, "MB"
    )


async def streaming_cpu(rig: Rig) -> AsyncIterator[Figure]:
    async def cpu_per_delta(server: Server, session_ids: list[str]) -> float:
        before = cpu_seconds(server.process.pid)
        delays = await _delays_of_all(server.port, session_ids)
        return (cpu_seconds(server.process.pid) - before) / len(delays)

    with rig.server_with_standin(**_ROOM) as ours, rig.release_with_standin(**_ROOM) as released:
        sides = []
        for server in (ours, released):
            async with connected(server.port) as client:
                session_ids = [await client.create() for _ in range(STREAMING)]
            sides.append(partial(cpu_per_delta, server, session_ids))
        costs = await medians(*sides, rounds=rig.count(2))
    load = f"{STREAMING} sessions at {1 / INTERVAL:.0f} a second"
    measure = f"Server CPU for a delta, {load}, over {release.VERSION} (stand-in)"
    yield Figure(measure, *costs, 0.33, "µs")


async def _delays_of_all(port: int, session_ids: list[str]) -> list[float]:
    """Sessions begin one after another, as unrelated ones would, and so are not in step."""
    runs = await asyncio.gather(
        *(_delays(port, id, number * _STAGGER) for number, id in enumerate(session_ids))
    )
    return [delay for run in runs for delay in run]


async def _delays(port: int, session_id: str, wait: float) -> list[float]:
    """The seconds that each delta of one turn took from the CLI to its reader."""
    await asyncio.sleep(wait)
    delays = []
    async with connected(port) as client:
        await client.listen(session_id)
        prompt = f"stamps interval={INTERVAL} deltas={_DELTAS}"
        async for event in await client.post(session_id, prompt):
            if event["type"] == DELTA:
                now = time.time()
                delays += [now - float(stamp) for stamp in event["delta"].split()]
    if len(delays) != _DELTAS:
        raise RuntimeError(f"Text was lost: {len(delays)} of {_DELTAS} deltas came.")
    return delays
