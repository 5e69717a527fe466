"""Turns on the real CLIs: through the server, and without it."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from statistics import median
from time import perf_counter

import msgspec
import psutil

from agent_sandbox.runtime.adapters.priming import STARTS_BEFORE_PRIMING
from benchmarks.client import SESSIONS, Client, connected
from benchmarks.direct import Cli, CodexForHttps
from benchmarks.figures import Figure, interleaved, medians
from benchmarks.model import LONG, MODEL, SHORT, check_answer
from benchmarks.rig import Rig, settled
from tests.support.server import Server

REST = 0.03
_OVER_DIRECT = {"codex": 1.07, "qwen-code": 1.2}
_FASTER = {"codex": 3, "qwen-code": 40}
_LIVE_CLIS = 4
_STARTS = {"codex": 15, "qwen-code": 6}
_FIRST_TURNS = {
    "New session and first turn": {"codex": 0.5, "qwen-code": 0.1},
    "`responses.create`": {"codex": 0.5, "qwen-code": 0.1},
    "New hosted session with instructions and a function": {"codex": 0.5, "qwen-code": 0.35},
}
_RESUMED = {"codex": 0.6, "qwen-code": 0.4}
_FUNCTION = {"type": "function", "name": "look_up", "description": "Finds an order."}
_FURNISHED = {
    "environment": {"type": "openai_hosted"},
    "agent": {
        "model": MODEL,
        "instructions": "You answer questions about orders.",
        "tools": [
            _FUNCTION
            | {"parameters": {"type": "object", "properties": {"id": {"type": "integer"}}}}
        ],
    },
}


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
                        await settled(server)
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
    """The baseline has no instructions or function, so it is the same for all three."""

    async def response(cli: Cli, client: Client) -> float:
        request, started = {"adapter": cli.id, "model": MODEL, "input": SHORT}, perf_counter()
        answer = await client.call("POST", "/v1/responses", request)
        seconds, answer = perf_counter() - started, msgspec.json.decode(answer)
        check_answer(SHORT, [answer["output"][-1]["content"][0]["text"]])
        return seconds

    for cli in rig.clis():
        with rig.server(ABX_AGENTS_FEATURES="function_tools,hosted_environments") as server:
            ours = _new_session, response, partial(_new_session, **_FURNISHED)
            sides = [partial(_then_quiet, server, partial(side, cli)) for side in ours]
            await interleaved(*sides, rounds=2)
            rounds = rig.count(_STARTS[cli.id])
            *times, direct = await medians(*sides, partial(_start, cli), rounds=rounds)
        for (name, targets), seconds in zip(_FIRST_TURNS.items(), times, strict=True):
            yield Figure(f"{name} on {cli.title}, over direct", seconds, direct, targets[cli.id])


async def resumed_turn(rig: Rig) -> AsyncIterator[Figure]:
    async def turn_and_stop(session_id: str, client: Client) -> float:
        cancel = {"events": [{"type": "agent.session.input.cancel"}]}
        seconds = await client.turn(session_id, SHORT)
        await client.call("POST", f"{SESSIONS}/{session_id}/events", cancel)
        return seconds

    for cli in rig.clis():
        with rig.server() as server:
            async with connected(server.port) as client:
                turn = partial(turn_and_stop, await client.create(cli.id))
            async with cli.conversation() as pipe:
                await cli.turn(pipe, SHORT)
            sides = partial(_then_quiet, server, turn), partial(_start, cli, pipe.thread_id)
            await interleaved(*sides, rounds=STARTS_BEFORE_PRIMING)
            times = await medians(*sides, rounds=rig.count(_STARTS[cli.id]))
        name = f"Turn after {cli.title} was stopped, over a direct resume"
        yield Figure(name, *times, _RESUMED[cli.id])


async def with_certificates(rig: Rig) -> AsyncIterator[Figure]:
    """Against Codex as it must be set up to call a provider by itself."""
    cli, baseline = rig.cli(CodexForHttps), "over direct with the machine's certificates"
    with rig.server() as server:
        sides = partial(_then_quiet, server, partial(_new_session, cli)), partial(_start, cli)
        await interleaved(*sides, rounds=STARTS_BEFORE_PRIMING)
        times = await medians(*sides, rounds=rig.count(_STARTS[cli.id]))
        yield Figure(f"New session and first turn on Codex, {baseline}", *times)
        async with connected(server.port) as client, cli.conversation() as pipe:
            session_id = await client.create(cli.id)
            await settled(server)
            sides = partial(client.turn, session_id, SHORT), partial(cli.turn, pipe, SHORT)
            times = await medians(*sides, rounds=rig.count(40), rest=REST)
        yield Figure(f"Later turn on Codex, {baseline}", *times)


async def _new_session(cli: Cli, client: Client, **fields: object) -> float:
    session_id, seconds = await client.first_turn(cli.id, SHORT, **fields)
    await client.delete(session_id)
    return seconds


async def _start(cli: Cli, thread_id: str | None = None) -> float:
    started = perf_counter()
    async with cli.conversation(thread_id) as pipe:
        await cli.turn(pipe, SHORT)
        return perf_counter() - started


async def _then_quiet(server: Server, measure: Callable[[Client], Awaitable[float]]) -> float:
    async with connected(server.port) as client:
        seconds = await measure(client)
    await settled(server)
    return seconds


async def long_answer(rig: Rig) -> AsyncIterator[Figure]:
    with rig.server() as server:
        for cli in rig.clis():
            async with connected(server.port) as client, cli.conversation() as pipe:
                session_id = await client.create(cli.id)
                await settled(server)
                sides = partial(client.turn, session_id, LONG), partial(cli.turn, pipe, LONG)
                times = await medians(*sides, rounds=rig.count(8), rest=4 * REST)
                await client.delete(session_id)
            yield Figure(f"5,000-delta answer on {cli.title}, over direct", *times, 1.1)


async def cli_memory(rig: Rig) -> AsyncIterator[Figure]:
    """What one more live CLI takes after a turn: the pages that its processes share with none."""
    for cli in rig.clis():
        with rig.server(ABX_AGENTS_MAX_SPARES=0) as server:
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
