"""The HTTP layer, beside a Starlette route that does nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing
from functools import partial

from benchmarks.client import SESSIONS, Connection, connected
from benchmarks.figures import Figure, medians
from benchmarks.model import SHORT
from benchmarks.rig import Rig, cpu_seconds, service

_CONNECTIONS = 16
_READS = 200


async def read_session(rig: Rig) -> AsyncIterator[Figure]:
    with rig.server() as server:
        async with connected(server.port) as client:
            session_id, _ = await client.first_turn("codex", SHORT)
            path = f"{SESSIONS}/{session_id}"
            session = await client.call("GET", path)
        with service("bare", session.decode()) as bare:
            costs = await medians(
                partial(_cpu_per_read, server.process.pid, server.port, path),
                partial(_cpu_per_read, bare.pid, bare.port, path),
                rounds=rig.count(10),
            )
    yield Figure("Server CPU to read a session, over bare Starlette", *costs, 3, "µs")


async def _cpu_per_read(pid: int, port: int, path: str) -> float:
    async def read() -> None:
        with closing(await Connection.open(port)) as connection:
            for _ in range(_READS):
                await connection.call("GET", path)

    before = cpu_seconds(pid)
    await asyncio.gather(*(read() for _ in range(_CONNECTIONS)))
    return (cpu_seconds(pid) - before) / (_CONNECTIONS * _READS)
