"""Makes the files that `released.py` reads, by running release 0.1.0 and then killing it.

    python -m tests.upgrade.make_fixture CHECKOUT

CHECKOUT is the release, after `make dev tools`.
"""

import gzip
import json
import lzma
import re
import shutil
import sys
import tarfile
from pathlib import Path

import httpx2

from tests.responses.traces import LOOKUP, calls, word
from tests.support.model import Function, Gate, Run, Say, ScriptedModel, Think, Write
from tests.support.receiver import Receiver
from tests.support.server import REPOSITORY, SYSTEM_PATH, Server, eventually
from tests.support.sessions import HOSTED, Session, message
from tests.upgrade import released
from tests.workspaces.calls import bound, hosted, inline, manifest, skill

CLIS = ("codex", "qwen-code")
SESSIONS = "/v1/agents/sessions"
REBUILT = re.compile(
    r"cache/|lock$|state\.db-shm$|homes/[^/]+/(qwen-start|qwen/(debug|tmp)|codex/(\.?tmp|logs_))"
)


class Release(Server):
    def __init__(self, checkout, model):
        path = f"{checkout}/.tools/node_modules/.bin:{SYSTEM_PATH}"
        super().__init__(released.ORIGIN, model.url, checked=False, PATH=path, **released.SETTINGS)
        self._python = checkout / ".venv/bin/python"

    def _command(self, *args):
        return [self._python, *super()._command(*args)[1:]]

    def post(self, path, body, **options):
        return self.http.post(path, json=body, **options).raise_for_status().json()


def finished_session(server, model, cli, environment):
    steps = Think("Planning."), Write("outputs/note.txt", "a note\n"), Run("cat outputs/note.txt")
    prompt = model.script(*steps, Say(said := word()))
    session = Session(server, cli, environment=environment, metadata={"cli": cli})
    assert session.ask(prompt) == said
    assert list(session.api.artifacts.list(session.id))
    return {"id": session.id, "history": [prompt, said]}


def waiting_session(server, model, cli):
    prompt, queued = model.script(Function("lookup", {"id": 7})), f"And then {word()}."
    session = Session(server, cli, agent={"tools": [LOOKUP]}, input=prompt)
    session.until("requires_action")
    session.send(queued)
    return {"id": session.id, "history": [prompt], "queued": queued}


def cut_session(server, model, cli):
    session, gate = Session(server, cli), Gate()
    session.ask(earlier := f"Remember {word()}.")
    session.send(model.script(Say("Half an ", gate, "answer.")))
    gate.wait()
    eventually(lambda: len(session.items()) == 4, "the answer to begin")
    session.until("turn.output_text.delta", count=2)
    turn = session.api.turns.list(session.id).data[0]
    unsettled = [session.id, turn.id, session.items()[-1].id]
    return {"id": session.id, "history": [earlier], "unsettled": unsettled}


def responses(server, model, cli):
    """A chain of two, and one that waits for a function's output."""
    create, prompts = server.client.responses.create, [f"Remember {word()}." for _ in range(2)]
    first = create(model=cli, input=prompts[0], metadata={"cli": cli})
    second = create(model=cli, input=prompts[1], previous_response_id=first.id)
    prompt = model.script(Function("lookup", {"id": 7}))
    waiting = create(model=cli, input=prompt, tools=[LOOKUP])
    [call] = calls(waiting)
    return {
        "chain": {"id": second.id, "first": first.id, "history": prompts},
        "waiting": {"id": waiting.id, "call_id": call.call_id, "history": [prompt]},
    }


def keyed_requests(server):
    def post(path, body):
        headers = {"Idempotency-Key": word()}
        response = server.http.post(path, json=body, headers=headers).raise_for_status()
        id = response.json()["id"] if response.content else None
        return {"path": path, "body": body, "headers": headers, "id": id}

    environment = hosted(files=[inline("/workspace/given.txt", b"given")])
    session = post(SESSIONS, {"agent": {"model": "codex"}, "environment": HOSTED, "input": "Één."})
    keyed = {
        "environment": post("/v1/agents/environments", {"environment": environment}),
        "session": session,
        "input": post(f"{SESSIONS}/{session['id']}/events", {"events": [message("Two.")]}),
    }
    list(released.events(server, session["id"]))  # until both turns have ended
    return keyed


def saved_objects(server):
    agents, token = server.client.beta.agents, word()
    upload = server.client.files.create(file=("a.txt", b"uploaded"), purpose="user_data")
    files = [
        inline("/workspace/inline.txt", b"inline"),
        {"type": "file_id", "path": "/workspace/upload.txt", "file_id": upload.id},
    ]
    template = agents.environments.templates.create(name="base", env={"WORD": "kept"}, files=files)
    vault = agents.vaults.create(name="keys")
    url = f"http://127.0.0.1:{released.MCP_PORT}"
    auth = {"type": "static_bearer", "token": token, "mcp_server_url": url}
    agents.vaults.credentials.create(vault.id, name="desk", auth=auth)
    agent = agents.create(model="codex", name="saved", instructions="Keep to the saved rules.")
    return {"agent": agent.id, "template": template.id, "vault": vault.id, "token": token}


def answers(server, record):
    found = {}

    def get(path):
        found[path] = released.answer(server, path)
        return found[path]

    def each(path):
        """Gets a list and its members, and gives their paths."""
        members = [f"{path}/{member['id']}" for member in get(f"{path}?limit=100")["data"]]
        return [member for member in members if get(member)]

    for session in each(SESSIONS):
        get(f"{session}/items?limit=100")
        get(f"/v1/agents/environments/{found[session]['environment']['id']}")
        for turn in each(f"{session}/turns"):
            get(f"{turn}/items")
        for artifact in each(f"{session}/artifacts"):
            get(f"{artifact}/content")
    for environment in each("/v1/agents/environments"):
        get(f"{environment}/files")
    for upload in each("/v1/files"):
        get(f"{upload}/content")
    for vault in each("/v1/vaults"):
        each(f"{vault}/credentials")
    for path in ("/v1/agents", "/v1/agents/environments/templates", "/v1/webhook_endpoints"):
        each(path)
    for cli, made in record["responses"].items():
        assert len(get(f"{SESSIONS}?metadata[cli]={cli}")["data"]) == 2
        for id in (made["chain"]["first"], made["chain"]["id"], made["waiting"]["id"]):
            get(f"/v1/responses/{id}")
            get(f"/v1/responses/{id}/input_items")
    return found


def events_so_far(server, session_id):
    found = []
    try:
        found.extend(released.events(server, session_id))
    except httpx2.ReadTimeout:
        assert found
    return found


def fill(server, model, receiver):
    tides = hosted(skills=[skill("tides", {"SKILL.md": manifest("tides")})])
    places = {"made": tides, "bound": bound(released.BOUND_WORKSPACE)}
    record = {"finished": {}, "responses": {}, "waiting": {}}
    for cli in CLIS:
        record["finished"][cli] = {}
        for name, environment in places.items():
            record["finished"][cli][name] = finished_session(server, model, cli, environment)
        shutil.rmtree(released.BOUND_WORKSPACE / "outputs")
        record["responses"][cli] = responses(server, model, cli)
    record |= {"keyed": keyed_requests(server), "saved": saved_objects(server)}
    server.restart()  # which stops the CLIs, and packs the responses' homes
    record["waiting"] = {cli: waiting_session(server, model, cli) for cli in CLIS}
    record["cut"] = {cli: cut_session(server, model, cli) for cli in CLIS}
    hook = {"name": "hook", "url": receiver.url, "event_types": ["agent.session.created"]}
    record["webhook"] = server.post("/v1/webhook_endpoints", hook)
    record["answers"] = answers(server, record)
    server.http.timeout = 1
    sessions = record["answers"][f"{SESSIONS}?limit=100"]["data"]
    return record | {"events": {each["id"]: events_so_far(server, each["id"]) for each in sessions}}


def pack(state, record, private):
    """`private` are paths of this machine, which nothing in the fixture may name."""

    def check(name, data):
        data = gzip.decompress(data) if name.endswith(".gz") else data
        data = data.replace(b"/root/task", b"")  # no path: Codex's prompt names sub-agents so
        assert not [path for path in private if f"{path}/".encode() in data], name

    def kept(member):
        name = member.name.removeprefix("./")
        if REBUILT.match(name) or not (member.isfile() or member.isdir()):
            return None
        if member.isfile():
            check(name, (state / name).read_bytes())
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(released.STATE, "w:xz") as archive:
        archive.add(state, ".", filter=kept)
    text = json.dumps(record, indent=1).encode()
    check("the record", text)
    released.RECORD.write_bytes(lzma.compress(text))


def main(checkout):
    shutil.rmtree(released.ORIGIN, ignore_errors=True)
    with ScriptedModel() as model, Receiver() as receiver, Release(checkout, model) as server:
        record = fill(server, model, receiver)
        server.kill()
    pack(server.state_dir, record, private=[checkout, REPOSITORY, Path.home()])
    shutil.rmtree(released.ORIGIN)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
