"""The servers share one queue of turns."""

import pytest

from tests.sessions.test_fairness import holding_a_slot, order_of_running, queued
from tests.support.cluster import Cluster
from tests.support.model import Say
from tests.support.owners import TWO_OWNERS
from tests.support.sessions import Session

pytestmark = pytest.mark.sqlite_only  # a cluster is on PostgreSQL in any run


@pytest.fixture(scope="module")
def narrow(model, postgres, tmp_path_factory):
    """Two servers with one slot each."""
    root = tmp_path_factory.mktemp("narrow")
    with Cluster(root, model.url, postgres, **TWO_OWNERS, ABX_AGENTS_MAX_TURNS=1) as cluster:
        yield cluster


def session_of(owner, server):
    return Session(server, client=server.client_for(TWO_OWNERS[owner]))


def test_a_turn_moves_from_a_busy_server_to_an_idle_one_with_its_history(narrow, model):
    chat = session_of("ONE", narrow[0])
    chat.ask("Remember the heron.")
    gate = holding_a_slot(session_of("ONE", narrow[0]), model)

    assert chat.ask(prompt := model.script(Say("moved"))) == "moved"

    assert "Remember the heron." in model.requests(prompt)[0].text
    gate.open()


def test_a_slot_goes_to_the_owner_who_runs_the_fewest_turns_on_all_servers(narrow, model):
    one, other = narrow
    elsewhere = holding_a_slot(session_of("ONE", other), model)
    here = holding_a_slot(session_of("TWO", one), model)
    backlog = queued([session_of("ONE", one) for _ in range(2)], model, "first")
    latecomers = queued([session_of("TWO", one) for _ in range(2)], model, "second")

    here.open()

    assert order_of_running(backlog + latecomers, model) == ["second"] * 2 + ["first"] * 2
    elsewhere.open()
