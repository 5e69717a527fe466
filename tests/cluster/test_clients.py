"""Webhooks, automations, budgets, graders, vaults and `prune`, on servers that all live."""

import time

from tests.automations.driver import Driver, new_session
from tests.budgets.spending import GPT_5, costing, limit_to
from tests.outcomes.grading import results, set_outcome, verdict
from tests.server.test_prune import prune_before
from tests.support.mcp import McpServer
from tests.support.model import Gate, Run, Say
from tests.support.oauth import TokenEndpoint
from tests.support.receiver import Receiver
from tests.support.server import eventually
from tests.support.sessions import CANCEL, Session
from tests.vaults.desk import Desk
from tests.vaults.test_refresh import ECHO, store

LIFECYCLE = [f"agent.session.{name}" for name in ("created", "in_progress", "idle")]


def test_a_sessions_webhooks_go_out_once_and_in_order_whichever_server_stores_them(cluster, model):
    one, other = cluster
    gate, hooks = Gate(), one.client.webhooks
    Session(other)  # from which that server learns that there is no endpoint
    with Receiver(statuses=[200, 200, 500]) as receiver:
        endpoint = hooks.create(name="all", url=receiver.url, event_types=LIFECYCLE)
        receiver.awake.clear()
        session = Session(other)
        session.through(one).send(model.script(gate))
        gate.wait()
        session.send(CANCEL)
        session.events()
        assert [post.type for post in receiver.wait(session.id)] == ["created"]

        receiver.awake.set()
        receiver.wait(session.id, 4)
        eventually(lambda: not one.column("SELECT id FROM deliveries"))
        hooks.delete(endpoint.id)

    assert [post.type for post in receiver.posts] == ["created", "in_progress", "idle", "idle"]
    gate.open()


def test_automations_fire_once_wherever_they_were_made_or_changed(cluster):
    one, other = (Driver(server, None) for server in cluster)
    made = [driver.once(new_session()) for driver in (one, other)]
    before, run_at = len(cluster[0].column("SELECT id FROM sessions")), int(time.time()) + 2

    for automation in made:
        other.api.update(automation.id, run_at=run_at)

    for automation in made:
        eventually(lambda id=automation.id: one.api.retrieve(id).status == "completed")
    assert [[each.status for each in one.invocations(a)] for a in made] == [["completed"]] * 2
    assert len(cluster[0].column("SELECT id FROM sessions")) <= before + 2


def test_a_first_limit_from_another_server_holds_in_mid_turn(cluster, model):
    one, other = cluster
    gate, session = Gate(), Session(one, GPT_5)
    session.ask(model.script(costing(30), Say("Done.")))
    session.send(model.script(gate, Run("true"), Say("Never said.")))
    gate.wait()

    limit_to(session.through(other), 20)
    gate.open()

    assert session.turns()[-1].error.code == "session_budget_exceeded"


def test_an_outcome_that_is_replaced_elsewhere_is_graded_once(cluster, model):
    one, other = cluster
    gate, rubric = Gate(), model.script(*verdict("pass"))
    session = Session(one, input="Try.", events=[set_outcome(model.script(gate))])
    gate.wait()

    session.through(other).send(set_outcome(rubric))

    assert results(session) == [(1, "pass")]
    gate.open()


def test_calls_on_two_servers_share_one_refresh(cluster, model):
    with McpServer() as mcp, TokenEndpoint(mcp) as endpoint:
        desk, gates, sessions = Desk(cluster[0], model, mcp), [Gate(), Gate()], []
        store(desk, endpoint)
        for desk.server, gate in zip(cluster, gates, strict=True):
            sessions.append(desk.open())
            sessions[-1].send(model.script(gate, ECHO))
            gate.wait()
        mcp.token = "revoked"
        endpoint.awake.clear()

        for gate in gates:
            gate.open()
        eventually(lambda: len(mcp.calls) == 2 and endpoint.requests)
        endpoint.awake.set()

        for session in sessions:
            session.events()
            assert [i.output for i in session.items() if i.type == "mcp_call"] == ["echo: hi"]
        assert len(endpoint.requests) == 1


def test_prune_works_beside_servers_that_hold_the_sessions(new_cluster, model):
    [server] = new_cluster(1)
    gate, old, busy = Gate(), Session(server), Session(server)
    old.ask("Hello.")
    busy.send(model.script(gate, Say("Done.")))
    gate.wait()

    assert prune_before(time.time(), server) == "Deleted 1 session and 0 responses.\n"

    gate.open()
    assert [turn.status for turn in busy.turns()] == ["completed"]
    assert server.column("SELECT id FROM sessions") == [busy.id]
    assert not list(server.state_dir.glob(f"homes/{old.id}*"))


def test_vaults_in_one_servers_memory_are_refused(cluster, serve):
    url = cluster[0].env["ABX_AGENTS_DATABASE_URL"]
    server = serve(start=False, ABX_AGENTS_DATABASE_URL=url, ABX_AGENTS_FEATURES="-durable_vaults")

    refused = server.run("serve")

    assert refused.returncode != 0
    assert "-durable_vaults" in refused.stderr
