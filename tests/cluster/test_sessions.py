"""Any server takes any request for a session, wherever its turn runs."""

import pytest

from tests.support.model import Function, Gate, Run, Say
from tests.support.server import eventually
from tests.support.sessions import CANCEL, Session, name

pytestmark = pytest.mark.sqlite_only  # a cluster is on PostgreSQL in any run

LOOK_UP = {"type": "function", "name": "look_up", "description": "Looks.", "parameters": {}}


@pytest.fixture
def sessions(cluster):
    """One session: through the server that has its CLI, and through the other."""
    here = Session(cluster[0], agent={"tools": [LOOK_UP]})
    return here, here.through(cluster[1])


def test_input_and_its_stream_reach_the_warm_cli_from_another_server(sessions, model):
    here, there = sessions
    # The sandbox's /tmp lasts as long as its process.
    here.ask(model.script(Run("echo still-here > /tmp/note"), Say("done")))

    assert there.ask(prompt := model.script(Run("cat /tmp/note"), Say("read"))) == "read"

    assert "still-here" in model.requests(prompt)[1].result
    assert there.events() == here.events()


def test_a_cancel_from_another_server_ends_the_turn_and_the_next_one_runs(sessions, model):
    (here, there), gate = sessions, Gate()
    here.send(model.script(Say("half", gate)))
    there.until("turn.output_text.delta")

    there.send(CANCEL, model.script(Say("next")))

    assert [turn.status for turn in there.turns()] == ["cancelled", "completed"]
    gate.open()


def test_steering_from_another_server_joins_the_turn(sessions, model):
    (here, there), gate = sessions, Gate()
    here.send(model.script(Run("until [ -e go ]; do sleep 0.05; done"), gate, Say("done")))
    there.until("turn.item.added", 2)

    there.send("Mind the gap.")
    gate.open()
    there.server.client.beta.agents.environments.files.create(
        there.get().environment.id, type="inline", path="/workspace/go", data=""
    )

    assert [turn.status for turn in there.turns()] == ["completed"]
    assert "Mind the gap." in there.dialogue()


def test_a_function_is_answered_through_another_server(sessions, model):
    here, there = sessions
    prompt = model.script(Function("look_up", {}), Say("found"))

    assert there.ask(prompt, tool_handlers={"look_up": lambda _: "the answer"}) == "found"

    assert "the answer" in model.requests(prompt)[1].result
    assert len(here.turns()) == 1


def test_a_deletion_through_another_server_ends_the_turn_its_stream_and_its_files(
    cluster, sessions, model
):
    (here, there), gate = sessions, Gate()
    here.send(model.script(Say("half", gate)))
    with here.stream() as stream:
        next(event for event in stream if name(event) == "turn.output_text.delta")

        there.api.delete(there.id)

        assert "turn.completed" not in map(name, stream)
    assert not (cluster.state_dir / "homes" / here.id).exists()
    eventually(lambda: "abx_turns_running 0" in here.server.http.get("/metrics").text)
    gate.open()
