"""The disk refuses writes, and later takes them again."""

import resource
import sqlite3
from contextlib import closing, contextmanager

import openai
import psutil
import pytest

from tests.support.model import Function, Gate, Run, Say, Together
from tests.support.server import eventually
from tests.support.sessions import Session

NAME = "a-name-to-be-forgotten"

pytestmark = pytest.mark.sqlite_only


@pytest.fixture(scope="module")
def server(serve_module):
    return serve_module(ABX_AGENTS_FEATURES="function_tools")


@contextmanager
def full_disk(server, room=0):
    """No file can be written past `room` bytes."""
    pid, unlimited = server.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, unlimited))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))


def is_on_disk(server, text):
    return any(text.encode() in path.read_bytes() for path in server.state_dir.glob("state.db*"))


def children(server):
    return set(psutil.Process(server.process.pid).children())


def test_input_is_refused_whole_and_reads_go_on(server):
    session = Session(server)
    session.ask("first")

    with full_disk(server):
        with pytest.raises(openai.InternalServerError, match="cannot store its state"):
            session.send("refused")
        assert len(session.turns()) == 1

    session.ask("second")
    assert session.dialogue()[::2] == ["first", "second"]


def test_a_running_turn_fails_and_queued_input_waits_for_room(server, model):
    gate, others = Gate(), children(server)
    session = Session(server)
    session.send(model.script(Say("kept ", gate, "lost")), model.script(Say("next")))
    session.until("turn.output_text.delta")

    with full_disk(server):
        gate.open()
        eventually(lambda: children(server) <= others, "the CLI to be stopped")

    assert [turn.status for turn in session.turns()] == ["failed", "completed"]
    assert session.dialogue()[1::2] == ["kept ", "next"]


def test_an_agent_is_stopped_if_its_work_cannot_be_recorded_while_a_call_waits(server, model):
    tool = {"type": "function", "name": "lookup", "description": "Find it.", "parameters": {}}
    command = "until [ -e go ]; do sleep 0.05; done; echo unrecorded; sleep 300"
    prompt, others = model.script(Together(Run(command), Function("lookup"))), children(server)
    environment = {"type": "self_hosted", "workspace_directory": str(server.workspace)}
    session = Session(server, agent={"tools": [tool]}, environment=environment, input=prompt)
    session.until("requires_action")

    with full_disk(server):
        (server.workspace / "go").touch()
        eventually(lambda: children(server) <= others, "the CLI to be stopped")


def test_a_deletion_stands_when_its_traces_can_be_removed_only_later(server):
    agents = server.client.beta.agents
    doomed = agents.create(model="codex", instructions="x" * 100_000 + NAME)
    agents.delete(agents.create(model="codex").id)
    log = server.state_dir / "state.db-wal"
    eventually(lambda: not log.stat().st_size, "that deletion to empty the log")

    with full_disk(server, room=(server.state_dir / "state.db").stat().st_size // 2):
        assert agents.delete(doomed.id).deleted
        assert is_on_disk(server, NAME)

    eventually(lambda: not is_on_disk(server, NAME), "the traces to go")


def test_a_back_up_only_delays_the_removal_of_traces(server):
    agents = server.client.beta.agents
    doomed = agents.create(model="codex", name=NAME)

    with closing(sqlite3.connect(server.state_dir / "state.db")) as reader:
        reader.executescript("BEGIN; SELECT * FROM definitions;")
        assert agents.delete(doomed.id).deleted

    eventually(lambda: not is_on_disk(server, NAME), "the traces to go")
