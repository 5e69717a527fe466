import pytest

from tests.support.sessions import Session
from tests.tracing.collector import Caller, Collector

pytestmark = pytest.mark.sqlite_only  # a cluster is on PostgreSQL in any run


def test_a_trace_follows_input_to_the_server_that_runs_it(new_cluster):
    with Collector() as collector:
        cluster, caller = new_cluster(0, **collector.env), Caller()
        runner, taker = (cluster.add(OTEL_SERVICE_NAME=n).start() for n in ("runner", "taker"))
        session = Session(runner)

        session.through(taker).ask("Hello", extra_headers=caller.headers)

        [turn] = collector.turns(session.id)
        [chat] = collector.below(turn, 1)
    assert (turn.trace, turn.parent) == (caller.trace, caller.id)
    assert [span.resource["service.name"] for span in (turn, chat)] == ["runner"] * 2
