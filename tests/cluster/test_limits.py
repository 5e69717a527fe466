"""Quotas and idempotency keys hold for the service as a whole."""

from functools import partial

import pytest

from tests.store.test_concurrency import together
from tests.support.cluster import Cluster
from tests.support.server import EVERYTHING
from tests.support.sessions import Session, message

pytestmark = pytest.mark.sqlite_only  # a cluster is on PostgreSQL in any run

ROOM, EACH = 3, 4
HOOK = {"name": "hook", "url": "http://127.0.0.1:9/", "event_types": ["agent.session.failed"]}


@pytest.fixture(scope="module")
def tight(model, postgres, tmp_path_factory):
    names = "VAULTS", "STORES", "WEBHOOK_ENDPOINTS", "UPLOAD_BYTES"
    options = EVERYTHING | {f"ABX_AGENTS_MAX_{name}": ROOM for name in names}
    with Cluster(tmp_path_factory.mktemp("tight"), model.url, postgres, **options) as cluster:
        yield cluster


def race(cluster, path, **request):
    return together(*[partial(server.http.post, path, **request) for server in cluster] * EACH)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/vaults", {"json": {}}),
        ("/v1/agents/memory_stores", {"json": {"name": "notes"}}),
        ("/v1/webhook_endpoints", {"json": HOOK}),
        ("/v1/files", {"files": {"file": ("a.txt", b"a")}, "data": {"purpose": "user_data"}}),
    ],
    ids=["vaults", "stores", "endpoints", "uploads"],
)
def test_a_quota_holds_against_requests_that_race_on_two_servers(tight, path, body):
    statuses = sorted(answer.status_code for answer in race(tight, path, **body))

    assert statuses == [200] * ROOM + [400] * (2 * EACH - ROOM)


def test_twins_with_one_key_on_two_servers_make_one_turn(tight):
    session, key = Session(tight[0]), {"Idempotency-Key": "once"}

    answers = race(tight, f"{session.path}/events", json={"events": [message("Hi.")]}, headers=key)

    assert all(answer.is_success for answer in answers)
    assert len(session.turns()) == 1
