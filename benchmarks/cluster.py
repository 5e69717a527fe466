"""Servers that share a PostgreSQL, which here waits for the disk as it does by default."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from functools import partial
from statistics import median
from time import perf_counter, time

import msgspec
import psutil

from agent_sandbox.runtime.domain.config import LEASE_TIMEOUT
from benchmarks.client import SESSIONS, connected
from benchmarks.figures import Figure, interleaved
from benchmarks.model import SHORT
from benchmarks.rig import Rig, cpu_seconds, settled
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres

REST = 0.03
_SLOTS = 4
_SLOW_TURN = "sleep=1 deltas=5"
_BUSY_TURN = "interval=0.02 deltas=50"


def _postgres() -> Postgres:
    return Postgres(fsync="on", full_page_writes="on", shared_buffers="128MB")


async def later_turn(rig: Rig) -> AsyncIterator[Figure]:
    with _postgres() as postgres, rig.cluster(postgres, 2) as cluster, rig.server() as lone:
        async with AsyncExitStack() as stack:
            sqlite, here, there = [
                await stack.enter_async_context(connected(each.port)) for each in (lone, *cluster)
            ]
            times: list[list[float]] = [[], [], []]
            for _ in range(rig.count(4)):  # processes differ a little among themselves
                makers = sqlite, here, here
                ids = [(await maker.first_turn("codex", SHORT))[0] for maker in makers]
                await asyncio.gather(*map(settled, (lone, *cluster)))
                callers = zip((sqlite, here, there), ids, strict=True)
                sides = [partial(caller.turn, id, SHORT) for caller, id in callers]
                samples = await interleaved(*sides, rounds=rig.count(25), rest=REST)
                for kept, new in zip(times, samples, strict=True):
                    kept += new
                for maker, id in zip(makers, ids, strict=True):
                    await maker.delete(id)
    baseline, same, other = map(median, times)
    yield Figure("Later turn on Codex and PostgreSQL, over SQLite", same, baseline, 1.2)
    yield Figure("The same, with input and stream through another server", other, baseline, 1.3)


async def scaling(rig: Rig) -> AsyncIterator[Figure]:
    """Each server has four slots, and twice as many sessions as all have slots want them."""
    seconds = []
    with _postgres() as postgres:
        for size in (4, 1):
            with rig.cluster_with_standin(postgres, size, ABX_AGENTS_MAX_TURNS=_SLOTS) as cluster:
                ids = await _sessions(cluster, 2 * _SLOTS * size)
                await _turns(cluster, ids, _SLOW_TURN, 1)
                started, each = perf_counter(), rig.count(5)
                await _turns(cluster, ids, _SLOW_TURN, each)
                seconds.append((perf_counter() - started) / (each * len(ids)))
    yield Figure("Time for each 1 s turn with 4 servers, against 1", *seconds, 3.6, faster=True)


async def takeover(rig: Rig) -> AsyncIterator[Figure]:
    with _postgres() as postgres, rig.cluster_with_standin(postgres, 2) as (doomed, other):
        async with connected(doomed.port) as client:
            id = await client.create()
            await client.listen(id)
            async for event in await client.post(id, "deltas=1 hang"):
                if event["type"].endswith(".delta"):
                    break
            await client.post(id, "deltas=1")
        killed_at = time()
        doomed.kill()
        async with connected(other.port) as client:
            while True:
                page = await client.call("GET", f"{SESSIONS}/{id}/turns?limit=1")
                if msgspec.json.decode(page)["data"][0]["started_at"]:
                    break
                await asyncio.sleep(0.02)
        waited = time() - killed_at
    name = "A killed server's queued input starts elsewhere, over the lease timeout + 2 s"
    yield Figure(name, waited, LEASE_TIMEOUT + 2, 1)


async def database_cost(rig: Rig) -> AsyncIterator[Figure]:
    """Each session's requests go round both servers, as behind a load balancer."""
    with _postgres() as postgres, rig.cluster_with_standin(postgres, 2) as cluster:
        ids = await _sessions(cluster, 8)
        await _turns(cluster, ids, "deltas=1", 4)
        await asyncio.gather(*map(settled, cluster))
        database = psutil.Process(postgres.process.pid)

        def cpu() -> list[float]:
            groups = database.children(), [server.process for server in cluster]
            return [sum(cpu_seconds(process.pid) for process in group) for group in groups]

        for name, prompt, each in (("a short", "deltas=1", 40), ("a 50-delta", _BUSY_TURN, 4)):
            before, turns = cpu(), rig.count(each) * len(ids)
            await _turns(cluster, ids, prompt, rig.count(each))
            costs = [(now - then) / turns for now, then in zip(cpu(), before, strict=True)]
            yield Figure(f"PostgreSQL's CPU for {name} turn, over the servers'", *costs)


async def _sessions(cluster: Cluster, count: int) -> list[str]:
    ids = []
    for number in range(count):
        async with connected(cluster[number % len(cluster.servers)].port) as client:
            ids.append(await client.create())
    return ids


async def _turns(cluster: Cluster, ids: list[str], prompt: str, each: int) -> None:
    async def converse(number: int, id: str) -> None:
        for step in range(each):
            server = cluster[(number + step) % len(cluster.servers)]
            async with connected(server.port) as client:
                await client.turn(id, prompt, checked=False)

    await asyncio.gather(*(converse(number, id) for number, id in enumerate(ids)))
