"""What the other servers make of the clients and the background work of one that goes."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import openai
import pytest

from tests.automations.driver import Driver, new_session
from tests.cluster.conftest import SHORT_LEASE
from tests.cluster.test_responses import post
from tests.outcomes.grading import results, set_outcome, verdict
from tests.responses.traces import await_gone, refused, word
from tests.support.cluster import Cluster
from tests.support.model import End, Gate, Say
from tests.support.receiver import Receiver
from tests.support.server import EVERYTHING, eventually
from tests.support.sessions import Session

POLICY = {
    "endpoints": {
        "agents_models_list": {"limits": {"rate_per_minute": 3}},
        "agents_runtimes_list": {"limits": {"max_concurrency": 1}},
        "agents_responses_get": {"limits": {"max_concurrency": 1}},
    }
}


@pytest.fixture(scope="module")
def pair(model, postgres, tmp_path_factory):
    """The first outlasts the module. The second is for ending, and `whole` starts it again."""
    root, options = tmp_path_factory.mktemp("cluster"), EVERYTHING | SHORT_LEASE
    options |= {"ABX_AGENTS_FEATURES": "all, -history", "ABX_SERVER_DRAIN_TIMEOUT": 30}
    with Cluster(root, model.url, postgres, policy=POLICY, **options) as cluster:
        yield cluster


@pytest.fixture
def whole(pair):
    if pair[1].process.poll() is not None:
        pair[1].start()
    return pair


def hello(responses):
    """The id of a first response. Its warm CLI keeps the chain's turns on that server."""
    return responses.create(model="codex", input="Hello.").id


def statuses(path, *servers):
    return [server.http.get(path).status_code for server in servers]


def test_a_rate_limit_holds_for_all_servers_together(whole):
    one, other = whole

    assert statuses("/v1/models", one, other, one, other, one) == [200, 200, 200, 429, 429]
    assert 50 < int(other.http.get("/v1/models").headers["retry-after"]) <= 60


def test_requests_in_turn_never_meet_a_concurrency_limit(whole):
    assert set(statuses("/v1/agents/runtimes", *list(whole) * 20)) == {200}


@pytest.fixture(scope="module")
def death(pair, model):
    """One server is killed in the midst of all kinds of work."""
    survivor, victim = pair
    here, there = (server.client_for(None, strict=False).responses for server in pair)
    gates = [Gate() for _ in range(5)]
    scene = SimpleNamespace(survivor=survivor, responses=here, private=word())
    with ExitStack() as stack:
        for gate in gates:
            stack.callback(gate.open)
        scene.overtaken = hello(here)
        there.create(model="codex", input="B", previous_response_id=scene.overtaken)
        running = {"model": "codex", "previous_response_id": hello(here)}
        stream = there.create(**running, input=model.script(gates[0]), stream=True)
        scene.left = next(stack.enter_context(stream)).response
        request = {"previous_response_id": hello(there)}
        stream = here.create(model="codex", **request, input=model.script(gates[1]), stream=True)
        scene.awaited = stack.enter_context(stream)
        unstored = {"model": "codex", "input": model.script(gates[2], text=scene.private)}
        stack.enter_context(post(victim, unstored | {"store": False}))
        rubric = model.script(gates[3], End(), *verdict("pass"))
        scene.graded = Session(victim, input="Try.", events=[set_outcome(rubric)]).through(survivor)
        finishing = {"model": "codex", "previous_response_id": hello(here)}
        stack.enter_context(post(victim, finishing | {"input": model.script(gates[4])}))
        for gate in gates:
            gate.wait()

        stack.enter_context(there.retrieve(scene.left.id, stream=True))
        [scene.status_before] = statuses(f"/v1/responses/{scene.left.id}", survivor)
        scene.receiver = stack.enter_context(Receiver())
        scene.receiver.awake.clear()
        events = ["agent.session.created"]
        victim.client.webhooks.create(name="hook", url=scene.receiver.url, event_types=events)
        scene.announced = Session(victim)
        scene.receiver.wait(scene.announced.id)
        scene.automation = Driver(victim, None).once(new_session(), int(time.time()) + 2)

        victim.kill()
        scene.receiver.awake.set()
        gates[4].open()
        with ThreadPoolExecutor() as pool:  # both come before its lease has run out
            scene.retry = pool.submit(here.create, **running, input="Again.")
            scene.retry_of_finished = pool.submit(here.create, **finishing, input="Again.")
        yield scene


def test_a_response_whose_clients_server_died_is_cancelled_and_can_be_retried(death):
    assert death.retry.result().status == "completed"
    assert death.responses.retrieve(death.left.id).status == "cancelled"


def test_a_response_that_ended_with_nobody_to_deliver_it_can_be_retried(death):
    assert death.retry_of_finished.result().status == "completed"


def test_a_response_that_a_dead_server_had_delivered_still_counts(death):
    with refused(400, "agents.previous_response_not_latest", "previous_response_id"):
        death.responses.create(model="codex", input="B", previous_response_id=death.overtaken)


def test_a_client_learns_that_its_turns_server_died(death):
    assert list(death.awaited)[-1].response.error.code == "server_error"


def test_a_dead_servers_unstored_response_is_purged(death):
    await_gone(death.survivor, death.private)


def test_a_dead_servers_delivery_is_attempted_again(death):
    first, second = death.receiver.wait(death.announced.id, 2)

    assert first.headers["webhook-id"] == second.headers["webhook-id"]


def test_a_dead_servers_automation_fires(death):
    [invocation] = eventually(lambda: Driver(death.survivor, None).invocations(death.automation))

    assert invocation.status == "completed"


def test_a_dead_servers_grader_begins_again(death):
    assert results(death.graded) == [(1, "pass")]


def test_a_dead_servers_requests_count_against_a_limit_no_longer(death):
    assert death.status_before == 429
    assert statuses(f"/v1/responses/{death.left.id}", death.survivor) == [200]


def test_a_draining_server_waits_for_its_clients_and_leaves_webhooks_to_others(whole, model):
    survivor, draining = whole
    gate, hooks = Gate(), survivor.client.webhooks
    warm = hello(survivor.client.responses)
    request = {"input": model.script(gate, Say("Done.")), "previous_response_id": warm}
    with ThreadPoolExecutor() as pool, Receiver() as receiver:
        answer = pool.submit(draining.client.responses.create, model="codex", **request)
        gate.wait()
        draining.process.terminate()
        eventually(lambda: statuses("/health", draining) == [503], "the drain to begin")
        hooks.create(name="hook", url=receiver.url, event_types=["agent.session.created"])
        receiver.statuses = [500]
        session = Session(draining)
        receiver.wait(session.id, 2)  # which takes longer than a stop that waits for nothing
        gate.open()

        assert answer.result().output_text == "Done."
    assert draining.process.wait(60) == 0
    assert ("is retried" in survivor.log, "is retried" in draining.log) == (True, False)
    with pytest.raises(openai.APIConnectionError):
        draining.client.models.list()
