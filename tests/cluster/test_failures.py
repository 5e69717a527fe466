"""A server dies, freezes, drains or loses the database, and the service goes on."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import openai
import psutil
import pytest

from tests.store.test_postgres import refusal
from tests.support.model import Gate, Run, Say
from tests.support.postgres import Postgres
from tests.support.server import eventually
from tests.support.sessions import Session, name

pytestmark = pytest.mark.sqlite_only  # a cluster is on PostgreSQL in any run


def mid_turn(server, model):
    session, gate = Session(server), Gate()
    session.send(model.script(Say("half", gate, " done")))
    session.until("turn.output_text.delta")
    return session, gate


def statuses(session):
    return [turn.status for turn in session.turns()]


def is_ready(server):
    return server.http.get("/health").status_code == 200


def is_alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_a_start_leaves_the_turns_of_others_and_a_kill_costs_only_its_own(new_cluster, model):
    cluster = new_cluster(1)
    doomed, lost = mid_turn(cluster[0], model)
    doomed.send(model.script(Say("next")))
    survivor = cluster.add().start()
    spared, gate = mid_turn(survivor, model)
    assert [turn.status for turn in doomed.api.turns.list(doomed.id)] == ["queued", "in_progress"]

    cluster[0].kill()

    assert statuses(doomed.through(survivor)) == ["failed", "completed"]
    gate.open()
    assert statuses(spared) == ["completed"]
    lost.open()


def test_a_frozen_servers_cli_is_dead_before_its_session_moves_and_it_then_writes_nothing(
    new_cluster, model
):
    (frozen, other), moved = new_cluster(), Gate()
    session, gate = mid_turn(frozen, model)
    session.send(model.script(moved, Run("echo moved"), Say("next")))
    processes = psutil.Process(frozen.process.pid).children(recursive=True)

    unstored, held = ThreadPoolExecutor(1), Gate()
    request = {"model": "codex", "input": model.script(held, Say("late")), "store": False}
    answer = unstored.submit(frozen.http.post, "/v1/responses", json=request)
    held.wait()

    frozen.freeze()
    gate.open()  # so the rest of the answer is waiting for it when it thaws
    moved.wait()

    assert processes and not any(map(is_alive, processes))
    responses = "SELECT count(*) FROM sessions WHERE purpose = 'responses'"
    eventually(lambda: other.column(responses) == ["0"], "the unstored response to be purged")
    frozen.thaw()
    assert answer.result().status_code == 503
    held.open()
    eventually(lambda: "has a lease again" in frozen.log, "the server to join again")
    moved.open()
    assert statuses(session) == ["failed", "completed"]
    assert session.dialogue()[1::2] == ["half", "next"]
    assert Session(frozen).ask("Hello.")
    assert "Traceback" not in frozen.log + other.log


def test_a_drain_ends_its_turns_and_streams_and_hands_the_rest_over(new_cluster, model):
    leaving, other = new_cluster(ABX_SERVER_DRAIN_TIMEOUT=60, ABX_AGENTS_LEASE_TIMEOUT=600)
    idle = Session(leaving)
    idle.ask("Hello.")
    busy, gate = mid_turn(leaving, model)
    busy.send(model.script(Say("next")))
    elsewhere, later = mid_turn(other, model)
    relayed = elsewhere.through(leaving).stream()

    leaving.process.terminate()
    eventually(lambda: not is_ready(leaving), "the drain to begin")

    assert leaving.http.get("/health/live").status_code == 200
    assert idle.through(other).ask(model.script(Say("at once"))) == "at once"
    gate.open()
    assert statuses(busy.through(other)) == ["completed", "completed"]
    with pytest.raises(subprocess.TimeoutExpired):
        leaving.process.wait(3)
    later.open()
    assert "turn.completed" in map(name, relayed)
    assert leaving.process.wait(60) == 0


def test_a_long_outage_stops_the_clis_and_the_server_goes_on_with_no_restart(new_cluster, model):
    with Postgres() as postgres:
        [server] = new_cluster(1, postgres)
        session, gate = mid_turn(server, model)
        session.send(model.script(Say("next")))

        postgres.stop()
        with pytest.raises(openai.InternalServerError, match="cannot store its state"):
            session.send("refused")
        eventually(lambda: not psutil.Process(server.process.pid).children(), "the CLI to stop")
        assert (is_ready(server), server.http.get("/health/live").status_code) == (False, 200)
        postgres.start()
        eventually(lambda: is_ready(server), "the server to join again")

        assert statuses(session) == ["failed", "completed"]
        assert "Traceback" not in server.log
        gate.open()
        server.stop()


def test_a_server_with_another_key_or_volume_refuses_to_start(cluster, tmp_path):
    assert "secret key" in refusal(cluster.outsider(ABX_AGENTS_SECRET_KEY="another key" * 4))
    assert "shared volume" in refusal(cluster.outsider(ABX_AGENTS_STATE_DIR=tmp_path / "empty"))

    (copy := tmp_path / "copy").mkdir()
    for file in ("uses-postgresql", "secret.key"):
        shutil.copy(cluster.state_dir / file, copy)
    assert f"do not see {copy}" in refusal(cluster.outsider(ABX_AGENTS_STATE_DIR=copy))
