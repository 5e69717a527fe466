"""Every interface on small and large inputs: the server's CPU time, beside a plainer way.

Turns run on Codex, against the tests' scripted model.
"""

import asyncio
import json
import os
import random
import shutil
import string
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from websockets.sync.client import connect

from benchmarks.client import SESSIONS, Json
from benchmarks.figures import Figure, medians
from benchmarks.rig import Rig, cpu_seconds
from tests.support.mcp import McpServer
from tests.support.model import Mcp, Run, Say, ScriptedModel
from tests.support.receiver import Receiver
from tests.support.server import EVERYTHING
from tests.workspaces.calls import fresh_directory

Work = Callable[[], object]
Side = Callable[[], float]
"""Does something, and gives the CPU time that it took."""

_AFTERMATH = 0.02
_random = random.Random(0)
_WORDS = ["".join(_random.choices(string.ascii_lowercase, k=2 + n % 8)) for n in range(5000)]


class Case(NamedTuple):
    name: str
    ours: Side
    baseline: Side
    rounds: int = 3


class Api:
    """A server with every feature on. It has no spares, whose starts would fall into any case."""

    def __init__(self, rig: Rig, stack: ExitStack, model: ScriptedModel, **env: object) -> None:
        self.rig, self.stack, self.script = rig, stack, model.script
        settings = EVERYTHING | {"OPENAI_BASE_URL": model.url, "ABX_AGENTS_MAX_SPARES": 0} | env
        self.server = stack.enter_context(rig.server(checked=False, **settings))

    def cpu(self, work: Callable[..., object], *arguments: object) -> Side:
        def side() -> float:
            before = cpu_seconds(self.server.process.pid)
            work(*arguments)
            time.sleep(_AFTERMATH)
            return cpu_seconds(self.server.process.pid) - before

        return side

    def call(self, method: str, path: str, **options: Any) -> Any:
        reply = self.server.http.request(method, path, **options).raise_for_status()
        is_json = reply.headers.get("content-type") == "application/json"
        return reply.json() if is_json else reply.content

    def post(self, path: str, /, **body: object) -> Any:
        return self.call("POST", path, json=body)

    def session(self, *tools: Json) -> Json:
        agent = {"model": "scripted", "tools": tools}
        hosted = {"type": "openai_hosted"}
        return self.post(SESSIONS, adapter="codex", agent=agent, environment=hosted)

    def turn(self, session: Json, *steps: object, text: str = "Hello.") -> None:
        events = f"{SESSIONS}/{session['id']}/events"
        message = {"type": "agent.session.input.message", "input": self.script(*steps, text=text)}
        with self.server.http.stream("GET", events) as stream:
            self.post(events, events=[message])
            heard = stream.read()
        _require(b"turn.completed" in heard and b'"status":"failed"' not in heard, heard[-500:])

    def turns(self, *steps: object, tools: tuple[Json, ...] = ()) -> Side:
        """In a session of their own."""
        return self.cpu(self.turn, self.session(*tools), *steps)


async def survey(rig: Rig) -> AsyncIterator[Figure]:
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(record=False))
        api = Api(rig, stack, model)
        for cases in (partial(_interfaces, model), _histories, _tools, _files, _outputs, _webhooks):
            for name, *sides, rounds in cases(api):
                waiting = (partial(asyncio.to_thread, side) for side in sides)
                yield Figure(f"CPU: {name}", *await medians(*waiting, rounds=rig.count(rounds)))


def _interfaces(model: ScriptedModel, api: Api) -> Iterator[Case]:
    """Each goes on with a conversation, so no CLI has to start."""

    def respond(chain: Json, answer: Say) -> None:
        events = api.post("/v1/responses", input=api.script(answer), stream=True, **chain)
        chain["previous_response_id"] = _completed(json.loads(events.rpartition(b"data: ")[2]))

    def on_socket(chain: Json, answer: Say) -> None:
        socket.send(json.dumps({"type": "response.create", "input": api.script(answer), **chain}))
        events = map(json.loads, socket)
        last = next(e for e in events if e["type"].endswith(("completed", "failed", "error")))
        chain["previous_response_id"] = _completed(last)

    def chat(messages: list[Json], answer: Say) -> None:
        messages.append({"role": "user", "content": api.script(answer)})
        chunks = api.post("/v1/chat/completions", model="codex", messages=messages, stream=True)
        _require(b'"finish_reason":"stop"' in chunks, chunks[-500:])
        messages.append({"role": "assistant", "content": "".join(answer.deltas)})

    routes = api.rig.scratch / "routes.toml"
    route = f'config.endpoint = "{model.url}/chat/completions"'
    routes.write_text(f'[[agents]]\nname = "scripted"\nmodel = "scripted"\n{route}')
    bridged = Api(api.rig, api.stack, model, ABX_AGENTS_BRIDGE=routes)
    url = f"ws://127.0.0.1:{api.server.port}/v1/responses"
    socket = api.stack.enter_context(connect(url, proxy=None))
    long = Say(*(f" {number}" for number in range(5000)))
    for what, answer, rounds in (("a turn", Say("Hello."), 9), ("5,000 deltas", long, 3)):
        for way, side in {
            "Responses": api.cpu(respond, {"model": "codex"}, answer),
            "a socket": api.cpu(on_socket, {"model": "codex"}, answer),
            "Chat Completions": api.cpu(chat, [], answer),
            "the bridge": bridged.turns(answer),
        }.items():
            yield Case(f"{what} through {way}, over Agents", side, api.turns(answer), rounds)


def _histories(api: Api) -> Iterator[Case]:
    def respond(input: object) -> None:
        _require(api.post("/v1/responses", model="codex", input=input)["status"] == "completed")

    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": _prose(300)} for n in range(1001)]
    sides = api.cpu(respond, messages), api.cpu(respond, _prose(300_000))
    yield Case("a response to 1,000 messages, over their text as one", *sides)


def _tools(api: Api) -> Iterator[Case]:
    def store(kind: str, notes: int = 0) -> Json:
        id = api.post(f"/v1/agents/{kind}_stores", name=kind)["id"]
        for number in range(notes):
            note = {"path": str(number), "content": f"common {_prose(300)}"}
            api.post(f"/v1/agents/memory_stores/{id}/notes", **note)
        return {"type": kind, "store_id": id}

    def in_new_session(tools: tuple[Json, ...], *steps: object) -> Side:
        """Or a few large turns would make the CLI compact."""

        def side() -> float:
            api.turn(session := api.session(*tools))
            return api.cpu(api.turn, session, *steps)()

        return side

    transport = {"type": "http", "server_url": api.stack.enter_context(McpServer()).url}
    mcp, text = ({"type": "mcp", "server_label": "desk", "transport": transport},), _prose(200_000)
    echo, answer = partial(Mcp, "desk", "echo"), in_new_session((), Say(text))
    call = api.turns(echo({"text": "Hello."}), tools=mcp)
    yield Case("a turn with an MCP call, over one with a command", call, api.turns(Run("true")), 5)
    large = in_new_session(mcp, echo({"text": text}))
    yield Case("200 kB to an MCP tool and back, over as long an answer", large, answer, 2)

    notes, common = api.rig.count(2000), {"query": "common"}
    search = api.turns(Mcp("memory", "search", common), tools=(store("memory", notes),))
    yield Case(f"a search of {notes:,} notes, over that MCP call", search, call, 5)
    history = (store("history"),)
    indexed = in_new_session(history, Say(f"common {text}"))
    yield Case("a 200 kB answer with a history store, over none", indexed, answer, 2)
    search = api.turns(Mcp("history", "search", common), tools=history)
    yield Case("a search of those answers, over that MCP call", search, call, 5)


def _files(api: Api) -> Iterator[Case]:
    def there_and_back(data: bytes) -> None:
        file = api.call("POST", "/v1/files", files={"file": data}, data={"purpose": "user_data"})
        _require(api.call("GET", f"/v1/files/{file['id']}/content") == data)

    def as_agent(text: str) -> None:
        agent = api.post("/v1/agents", model="codex", instructions=text)
        api.call("GET", f"/v1/agents/{agent['id']}")

    def on_disk() -> None:
        _write_synced(path := api.rig.scratch / f"file-{next(numbers)}", large)
        path.read_bytes()

    small, large, numbers = _prose(1000), os.urandom(10_000_000), count()
    sides = api.cpu(there_and_back, small.encode()), api.cpu(as_agent, small)
    yield Case("1 kB uploaded and downloaded, over saved and read as an agent", *sides, 9)
    sides = api.cpu(there_and_back, large), _own_cpu(on_disk)
    yield Case("10 MB uploaded and downloaded, over written, synced and read", *sides, 5)


def _outputs(api: Api) -> Iterator[Case]:
    def session_with(files: int) -> tuple[Json, Path]:
        session = api.session()
        outputs = fresh_directory(api.server, session["environment"]["id"]) / "outputs"
        outputs.mkdir()
        for number in range(files):
            os.mknod(f"{outputs}/{number}")
        return session, outputs

    def five_pages(session: Json) -> None:
        path, query = f"/v1/agents/environments/{session['environment']['id']}/files", {}
        for _ in range(5):
            query["page"] = api.call("GET", path, params=query | {"limit": 100})["next"]

    def status_of_each() -> None:
        for entry in os.scandir(outputs):
            entry.stat()

    def copy_each() -> None:
        (copies := api.rig.scratch / "copies").mkdir()
        for path in written.iterdir():
            _write_synced(copies / path.name, path.read_bytes())

    def copies() -> float:
        shutil.rmtree(api.rig.scratch / "copies", ignore_errors=True)
        return _own_cpu(copy_each)()

    many = api.rig.count(100_000)
    (crowded, outputs), (plain, _) = session_with(many), session_with(500)
    among = f"among {many:,} files in `outputs/`"
    sides = api.cpu(five_pages, crowded), api.cpu(five_pages, plain)
    yield Case(f"five pages {among}, over 500 files", *sides, 5)
    yield Case(f"a turn {among}, over none", api.cpu(api.turn, crowded), api.turns(), 5)
    sides = api.cpu(api.turn, crowded, Run("true")), _own_cpu(status_of_each)
    yield Case(f"a turn with a command {among}, over a `stat` of each", *sides)
    session, written = session_with(0)
    write = Run("cd outputs; for n in $(seq 1000); do echo $n >> $n; done")
    sides = api.cpu(api.turn, session, write), copies
    yield Case("a turn that publishes 1,000 artifacts, over a synced copy of each", *sides)


def _webhooks(api: Api) -> Iterator[Case]:
    def turn(endpoints: int) -> float:
        def heard() -> None:
            api.turn(session)
            receiver.wait(session["id"], endpoints)

        hook = {"name": "survey", "url": receiver.url, "event_types": ["agent.session.idle"]}
        ids = [api.post("/v1/webhook_endpoints", **hook)["id"] for _ in range(endpoints)]
        receiver.posts.clear()
        seconds = api.cpu(heard)()
        for id in ids:
            api.call("DELETE", f"/v1/webhook_endpoints/{id}")
        return seconds

    session, receiver = api.session(), api.stack.enter_context(Receiver())
    for what, endpoints in (("a webhook", 1), ("50 webhooks", 50)):
        yield Case(f"a turn with {what}, over none", partial(turn, endpoints), partial(turn, 0), 5)


def _own_cpu(work: Work) -> Side:
    def side() -> float:
        before = time.thread_time()
        work()
        return time.thread_time() - before

    return side


def _write_synced(path: Path, data: bytes) -> None:
    with path.open("wb", buffering=0) as file:
        file.write(data)
        os.fsync(file.fileno())


def _prose(length: int) -> str:
    return " ".join(_random.choices(_WORDS, k=length // 6))[:length]


def _completed(event: Json) -> str:
    _require(event["type"] == "response.completed", event)
    return event["response"]["id"]


def _require(condition: bool, seen: object = "") -> None:
    if not condition:
        raise RuntimeError(f"A case of the survey went wrong. {seen}")
