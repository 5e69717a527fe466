"""Large prompts, answers and schemas. They run on the stand-in CLI, which takes any size."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from itertools import count

from benchmarks import release
from benchmarks.client import Json, connected
from benchmarks.figures import Figure, medians
from benchmarks.model import MODEL, SHORT
from benchmarks.rig import Rig, cpu_seconds, peak_bytes, resident_bytes, settled
from tests.support.server import Server
from tests.support.standin import PROSE

MIB = 2**20
_TOOLS = 100
_AFTERMATH = 0.1
# The stand-in's word for each. A curly quote makes every character of a Python string two bytes.
_TEXTS = {"of one letter": "", "of prose": "prose"}


async def large_text(rig: Rig) -> AsyncIterator[Figure]:
    async def cpu_of_turn(server: Server, prompt: str, answer_length: int) -> float:
        async with connected(server.port) as client:
            session_id = await client.create()
            await client.turn(session_id, SHORT, checked=False)  # starts the CLI
            await settled(server)
            before = cpu_seconds(server.process.pid)
            _check_length(await client.answer(session_id, prompt), answer_length)
            await asyncio.sleep(_AFTERMATH)
            return cpu_seconds(server.process.pid) - before

    cases = {"a 1 MiB prompt of prose": (PROSE * (MIB // len(PROSE.encode())), len("ok"))}
    for kind, style in _TEXTS.items():
        cases[f"a 6 MiB answer {kind}"] = f"{style} size={6 * MIB}", 6 * MIB
    with rig.server_with_standin() as ours, rig.release_with_standin() as released:
        for name, case in cases.items():
            sides = (partial(cpu_of_turn, server, *case) for server in (ours, released))
            costs = await medians(*sides, rounds=rig.count(5))
            yield Figure(f"Server CPU for {name}, over {release.VERSION} (stand-in)", *costs, 0.2)


async def peak_memory(rig: Rig) -> AsyncIterator[Figure]:
    size = rig.count(60) * MIB
    for kind, style in _TEXTS.items():
        with rig.server_with_standin() as server:
            async with connected(server.port) as client:
                session_id = await client.create()
                await client.turn(session_id, SHORT, checked=False)
                idle = resident_bytes(server.process.pid)
                answer = await client.answer(session_id, f"{style} size={size}")
                growth = peak_bytes(server.process.pid) - idle
        _check_length(answer, size)
        measure = f"Peak memory for a {size // MIB} MiB answer {kind}, over its size (stand-in)"
        yield Figure(measure, growth, len(answer.encode()), 4, "MB")


async def tool_schemas(rig: Rig) -> AsyncIterator[Figure]:
    async def cpu_of_saving(server: Server) -> float:
        agent = {"model": MODEL, "tools": [_tool(next(numbers)) for _ in range(_TOOLS)]}
        async with connected(server.port) as client:
            before = cpu_seconds(server.process.pid)
            await client.call("POST", "/v1/agents", agent)
            return cpu_seconds(server.process.pid) - before

    numbers = count()  # no schema comes twice, so none can be remembered
    features = {"ABX_AGENTS_FEATURES": "function_tools"}
    with rig.server_with_standin(**features) as ours, rig.release_with_standin(**features) as old:
        sides = partial(cpu_of_saving, ours), partial(cpu_of_saving, old)
        costs = await medians(*sides, rounds=rig.count(8))
    measure = f"Server CPU to save an agent with {_TOOLS} nested tool schemas"
    yield Figure(f"{measure}, over {release.VERSION}", *costs, 0.2)


def _tool(number: int) -> Json:
    def record(**properties: Json) -> Json:
        shape = {"properties": properties, "required": list(properties)}
        return {"type": "object", **shape, "additionalProperties": False}

    text = {"type": "string", "description": f"Some text for tool {number}."}
    address = record(street=text, city=text, postcode=text | {"pattern": f"^[0-9]{{5}}|{number}$"})
    line = record(
        product=text,
        quantity={"type": "integer", "minimum": 1},
        unit={"enum": ["piece", "box"]},
        note={"anyOf": [text, {"type": "null"}]},
    )
    order = record(
        customer=record(name=text, address={"$ref": "#/$defs/address"}),
        lines={"type": "array", "items": line},
    )
    parameters = order | {"$defs": {"address": address}}
    return {
        "type": "function",
        "name": f"tool_{number}",
        "description": "Places an order.",
        "parameters": parameters,
    }


def _check_length(answer: str, length: int) -> None:
    if len(answer) != length:
        raise RuntimeError(f"Text was lost: {len(answer)} of {length} characters came.")
