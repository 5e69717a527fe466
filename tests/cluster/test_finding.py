"""What the console reads is the same on each server."""

from tests.support.model import Gate, Say
from tests.support.sessions import Session


def test_a_session_is_found_and_watched_from_the_server_that_does_not_run_it(cluster, model):
    session = Session(next(iter(cluster)))
    session.send(model.script(gate := Gate(), Say("Done."), text="Feed the axolotl"))
    gate.wait()
    session.send("And then this")

    for http in (server.http for server in cluster):
        found = http.get("/v1/agents/sessions?query=axol&activity=running").json()["data"]
        [waiting] = http.get(f"{session.path}/inputs").json()["data"]
        assert [each["id"] for each in found] == [session.id]
        assert waiting["content"][0]["text"] == "And then this"
        assert http.get("/v1/agents/overview").json()["turns"]["in_progress"] >= 1
    gate.open()
    session.events()
