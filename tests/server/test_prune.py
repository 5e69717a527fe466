"""`agent-sandbox prune` and ABX_AGENTS_RETENTION."""

import subprocess
import sys
import time
from functools import partial

import openai
import pytest

from tests.support.model import Function, Gate, Say, Write
from tests.support.server import EVERYTHING, PATIENCE, eventually
from tests.support.sessions import Session

# The command line, with its clock stopped at the time that is its first argument.
LATER = """
import sys, time
from agent_sandbox.server.cli import main

time.time = lambda: float(sys.argv[1])
sys.exit(main(sys.argv[2:]))
"""


def prune_before(cutoff, server, *options):
    arguments = [str(cutoff + 30 * 86400), "prune", "--older-than", "30d", *options]
    command = [sys.executable, "-c", LATER, *arguments]
    return subprocess.check_output(command, env=server.env, text=True, timeout=PATIENCE)


def session_ids(server):
    return [session.id for session in server.client.beta.agents.sessions.list()]


def files_of_sessions(server):
    parts = ("homes/*", "artifacts/*", "workspaces/*/env_*")
    return [path.name for part in parts for path in server.state_dir.glob(part)]


def test_prune_deletes_what_is_old_whole_and_nothing_else(serve, model, database):
    server = serve(**EVERYTHING)
    responses = server.client.responses
    old, used_again = Session(server), Session(server)
    old.ask(model.script(Write("a.txt", "x\n")))
    forgotten, root = (responses.create(model="codex", input="Hello.") for _ in range(2))
    responses.create(model="codex", input="One branch.", previous_response_id=root.id)
    definition = server.client.beta.agents.create(model="codex")
    old_since = time.time()
    assert server.run("prune", "--older-than", "1h", "--dry-run").stdout == (
        "Would delete 0 sessions and 0 responses.\n"
    )
    if database == "sqlite":
        assert "ABX_AGENTS_RETENTION" in server.run("prune", "--older-than", "1s").stderr

    used_again.ask("Hello.")
    responses.create(model="codex", input="Another branch.", previous_response_id=root.id)
    server.stop()

    prune = partial(prune_before, old_since, server)
    assert prune("--dry-run") == "Would delete 1 session and 1 response.\n"
    assert old.id in files_of_sessions(server)
    assert prune() == "Deleted 1 session and 1 response.\n"
    assert old.id not in files_of_sessions(server)
    assert len(list(server.state_dir.glob("workspaces/*/env_*"))) == 1

    server.start()
    assert session_ids(server) == [used_again.id]
    assert responses.retrieve(root.id).status == "completed"
    assert server.client.beta.agents.retrieve(definition.id) == definition
    with pytest.raises(openai.NotFoundError):
        responses.retrieve(forgotten.id)


def test_new_input_behind_an_old_function_call_keeps_its_session(serve, model):
    server = serve(**EVERYTHING)
    tool = {"type": "function", "name": "ask", "description": "Asks.", "parameters": {}}
    abandoned, wanted = (
        Session(server, agent={"tools": [tool]}, input=model.script(Function("ask")))
        for _ in range(2)
    )
    for session in (abandoned, wanted):
        session.until("requires_action")
    old_since = time.time()
    wanted.send("One more thing.")

    assert prune_before(old_since, server, "--dry-run").startswith("Would delete 1 session ")


def test_a_server_with_a_retention_prunes_by_itself_but_no_running_turn(serve, model):
    server, gate = serve(ABX_AGENTS_RETENTION="2s"), Gate()
    working = Session(server, input=model.script(gate, Say("done")))
    gate.wait()
    Session(server, input="Hello.")

    eventually(lambda: session_ids(server) == [working.id], "the idle session to go")

    gate.open()
    eventually(lambda: not session_ids(server) and not files_of_sessions(server))


@pytest.mark.parametrize("age", ["30", "6m", "0d"])
def test_an_age_that_could_be_misread_is_refused(serve, age):
    server = serve(start=False)
    assert "such as 30d" in server.run("prune", f"--older-than={age}").stderr
