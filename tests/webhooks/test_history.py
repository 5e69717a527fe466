"""The list of attempts to deliver."""

from agent_sandbox.runtime.webhooks.history import KEPT_PER_ENDPOINT
from tests.support.server import EVERYTHING, eventually
from tests.support.sessions import Session


def test_each_attempt_is_listed_and_only_the_latest_are_kept(serve, subscribe):
    server = serve(**EVERYTHING, ABX_AGENTS_WEBHOOK_RETRY_DELAY=1e-9)
    receiver, endpoint = subscribe(server, "created", statuses=[503])
    path = f"/v1/webhook_endpoints/{endpoint.id}/deliveries"

    def attempts(**params):
        return server.http.get(path, params={"limit": 100, **params}).json()["data"]

    session = Session(server)
    second, first = eventually(lambda: len(listed := attempts()) == 2 and listed)
    assert (first["status"], first["error"]) == ("retrying", "The endpoint answered 503.")
    assert (second["status"], second["attempt"], second["next_attempt_at"]) == (
        "delivered",
        2,
        None,
    )
    assert second["event_id"] == receiver.posts[0].headers["webhook-id"]
    assert second["session_id"] == session.id

    receiver.status = 500
    for _ in range(12):  # each is tried 17 times
        Session(server, environment={"type": "none"})
    eventually(lambda: not server.column("SELECT id FROM deliveries"))
    assert attempts()[0]["status"] == "abandoned"
    assert server.column("SELECT count(*) FROM delivery_attempts") == [str(KEPT_PER_ENDPOINT)]
    assert session.id not in [each["session_id"] for each in attempts(order="asc")]
