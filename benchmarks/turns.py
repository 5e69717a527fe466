"""Turns on the real CLIs: through the server, and without it."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from functools import partial
from statistics import median
from time import perf_counter

import psutil

from agent_sandbox.runtime.adapters.priming import STARTS_BEFORE_PRIMING
from benchmarks.client import Client, connected
from benchmarks.direct import Cli
from benchmarks.figures import Figure, interleaved, medians
from benchmarks.model import LONG, SHORT
from benchmarks.rig import Rig

REST = 0.03
_OVER_DIRECT = {"codex": 1.2, "qwen-code": 1.4}
_FASTER = {"codex": 3, "qwen-code": 40}
_LIVE_CLIS = 4


async def later_turn(rig: Rig) -> AsyncIterator[Figure]:
    with rig.server() as server:
        for cli in rig.clis():
            ours, direct, fresh = [], [], []
            async with connected(server.port) as client:
                await cli.turn_in_new_process()
                # Processes differ a little among themselves, so each side has several.
                for _ in range(rig.count(4)):
                    session_id, _ = await client.first_turn(cli.id, SHORT)
                    async with cli.conversation() as pipe:
                        await cli.turn(pipe, SHORT)
                        for _ in range(rig.count(2)):
                            sides = partial(client.turn, session_id), partial(cli.turn, pipe)
                            samples = await interleaved(
                                *(partial(side, SHORT) for side in sides), rounds=15, rest=REST
                            )
                            ours += samples[0]
                            direct += samples[1]
                            fresh.append(await cli.turn_in_new_process())
                    await client.delete(session_id)
            name = f"Later turn on {cli.title}"
            yield Figure(f"{name}, over direct", median(ours), median(direct), _OVER_DIRECT[cli.id])
            yield Figure(
                f"{name}, against a process per turn",
                median(ours),
                median(fresh),
                _FASTER[cli.id],
                faster=True,
            )


async def first_turn(rig: Rig) -> AsyncIterator[Figure]:
    async def through_server(client: Client, cli: Cli) -> float:
        session_id, seconds = await client.first_turn(cli.id, SHORT)
        await client.delete(session_id)
        return seconds

    async def direct(cli: Cli) -> float:
        started = perf_counter()
        async with cli.conversation() as pipe:
            await cli.turn(pipe, SHORT)
            return perf_counter() - started

    with rig.server() as server:
        for cli, rounds in zip(rig.clis(), (30, 6), strict=True):
            async with connected(server.port) as client:
                for _ in range(rig.count(STARTS_BEFORE_PRIMING)):
                    await through_server(client, cli)
                sides = partial(through_server, client, cli), partial(direct, cli)
                times = await medians(*sides, rounds=rig.count(rounds), rest=REST)
            yield Figure(f"New session and first turn on {cli.title}, over direct", *times, 1.2)


async def long_answer(rig: Rig) -> AsyncIterator[Figure]:
    with rig.server() as server:
        for cli in rig.clis():
            async with connected(server.port) as client, cli.conversation() as pipe:
                session_id = await client.create(cli.id)
                sides = partial(client.turn, session_id, LONG), partial(cli.turn, pipe, LONG)
                times = await medians(*sides, rounds=rig.count(8), rest=4 * REST)
                await client.delete(session_id)
            yield Figure(f"5,000-delta answer on {cli.title}, over direct", *times, 1.5)


async def cli_memory(rig: Rig) -> AsyncIterator[Figure]:
    """What one more live CLI takes after a turn: the pages that its processes share with none."""
    for cli in rig.clis():
        with rig.server() as server:
            async with connected(server.port) as client, AsyncExitStack() as stack:
                await cli.turn_in_new_process()
                launchers = []
                for _ in range(_LIVE_CLIS):
                    await client.first_turn(cli.id, SHORT)
                    pipe = await stack.enter_async_context(cli.conversation())
                    await cli.turn(pipe, SHORT)
                    launchers.append(psutil.Process(pipe.process.pid))
                sandboxes = psutil.Process(server.process.pid).children()
                sizes = [median(map(_private_bytes, side)) for side in (sandboxes, launchers)]
        yield Figure(f"Memory of a live {cli.title}, over direct", *sizes, unit="MB")


def _private_bytes(root: psutil.Process) -> int:
    total = root.memory_full_info().uss
    for process in root.children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # Qwen Code runs short commands after a turn
            total += process.memory_full_info().uss
    return total
