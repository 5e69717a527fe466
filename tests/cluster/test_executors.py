"""An executor whose socket reaches another server than the one that runs its session."""

import socket
from contextlib import ExitStack

import psutil
import pytest

from tests.cluster.conftest import SHORT_LEASE
from tests.executors.conftest import EXECUTORS
from tests.executors.executor import RemoteSession
from tests.executors.forwarder import Forwarder
from tests.executors.test_access import register, upgrade_status
from tests.executors.test_connection import awaits_executor
from tests.support.cluster import Cluster
from tests.support.model import Run, Say
from tests.support.server import eventually
from tests.support.sessions import CANCEL

WAITING = "echo before; touch began; until [ -e go ]; do sleep 0.05; done; echo after"


@pytest.fixture(scope="module")
def servers(model, postgres, tmp_path_factory):
    options = EXECUTORS | SHORT_LEASE | {"ABX_AGENTS_EXECUTOR_TIMEOUT": 6}
    with Cluster(tmp_path_factory.mktemp("cluster"), model.url, postgres, **options) as cluster:
        yield cluster


@pytest.fixture
def exits():
    with ExitStack() as exits:
        yield exits


@pytest.fixture
def session(servers, tmp_path, exits):
    return RemoteSession(servers[0], tmp_path, exits)


@pytest.fixture
def balancer(servers, exits):
    return exits.enter_context(Forwarder(servers[0].port))


@pytest.fixture
def executor(session, balancer):
    """Connected to the first server, which therefore has the session's CLI."""
    return session.connect(url=f"{balancer.url}/v1/executors")


def move(balancer, server):
    balancer.socket_port = server.port
    balancer.cut()


def begin_waiting(session, model):
    session.send(model.script(Run(WAITING), Say("Done.")))
    eventually((session.directory / "began").exists)
    session.until("turn.item.added", 2)  # so Codex has heard that the command began


def test_an_executor_registers_with_one_server_and_connects_to_another(
    servers, session, balancer, model
):
    balancer.socket_port = servers[1].port
    session.send(model.script(Run("pwd"), Say("Done.")))

    executor = session.start_executor(url=f"{balancer.url}/v1/executors")

    assert [turn.status for turn in session.turns()] == ["completed"]
    assert session.commands()[0].output == f"{session.directory}\n"
    session.api.delete(session.id)
    assert "No such environment" in executor.last_words()


def test_a_turn_follows_its_executor_to_another_server(servers, session, balancer, executor, model):
    begin_waiting(session, model)

    move(balancer, servers[1])
    session.until("environment.connected", 2)
    (session.directory / "go").touch()

    assert [turn.status for turn in session.turns()] == ["completed"]
    session.ask(model.script(Run("seq 100000"), Say("Done.")))
    waited, counted = session.commands()
    assert waited.output == "before\nafter\n"
    assert counted.output.split() == [str(n + 1) for n in range(100000)]

    session.send(model.script(Run("echo $$ > pid; sleep 300")))
    pid = session.directory / "pid"
    eventually(lambda: pid.exists() and pid.read_text())
    eventually(lambda: len(session.commands()) == 3)
    session.send(CANCEL)
    eventually(lambda: not psutil.pid_exists(int(pid.read_text())))
    eventually(lambda: "status=101 identity=socket_" in servers[1].log, "the peer's channel")


def test_a_later_executor_on_another_server_takes_the_place(servers, session, executor, model):
    session.connect(url=f"{servers[1].url}/v1/executors", MACHINE="second")

    assert "A later executor has taken" in executor.last_words()
    session.ask(model.script(Run("echo $MACHINE"), Say("Done.")))
    assert session.commands()[0].output == "second\n"


def test_every_server_takes_the_latest_ticket_and_no_other(servers, session):
    earlier, latest = (register(session)["url"].partition("?")[2] for _ in range(2))
    url = f"ws://127.0.0.1:{servers[1].port}/v1/executors/channel?"
    made_up = f"ticket={session.environment.id}.{'0' * 64}"

    assert [upgrade_status(url + query) for query in (earlier, made_up, latest)] == [401, 401, 101]
    assert latest.rpartition(".")[2].encode() not in servers[0].stored


def test_a_frozen_server_does_not_hold_a_turn_for_good(servers, session, balancer, executor, model):
    begin_waiting(session, model)
    move(balancer, servers[1])
    session.until("environment.connected", 2)

    servers[1].freeze()
    try:
        [turn] = session.turns()
        assert (turn.status, turn.error.code) == ("failed", "sandbox_error")
        assert session.connection() == "disconnected"
        session.send(model.script(Run("echo back"), Say("Done.")))
        assert awaits_executor(session)
    finally:
        servers[1].thaw()

    assert session.turns()[-1].status == "completed"
    assert session.commands()[-1].output == "back\n"


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_command_survives_the_end_of_its_executors_server(
    servers, session, balancer, executor, model, tmp_path_factory, exits, end
):
    gone = RemoteSession(servers[0], tmp_path_factory.mktemp("gone"), exits)
    doomed = gone.connect(url=f"{servers[1].url}/v1/executors")
    begin_waiting(session, model)
    move(balancer, servers[1])
    session.until("environment.connected", 2)

    balancer.socket_port = None
    getattr(servers[1], end)()
    exits.callback(servers[1].start)
    doomed.stop()
    (session.directory / "go").touch()

    assert [turn.status for turn in session.turns()] == ["completed"]
    assert session.commands()[0].output == "before\nafter\n"
    eventually(lambda: gone.connection() == "disconnected")
    assert session.connection() == "connected"


def test_a_server_that_cannot_be_reached_fails_the_turn_and_the_log_says_why(
    servers, session, balancer, executor, model, exits
):
    closed = exits.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{closed.getsockname()[1]}"
    hidden = servers.add(ABX_AGENTS_PEER_URL=address).start()
    exits.callback(hidden.stop)
    begin_waiting(session, model)

    move(balancer, hidden)

    [turn] = session.turns()
    assert (turn.status, turn.error.code) == ("failed", "sandbox_error")
    assert f"cannot be reached at {address}" in servers[0].log
    assert "ticket=" not in servers[0].log
