from contextlib import ExitStack

import pytest

from tests.support.receiver import Receiver

LIFECYCLE = ["created", "in_progress", "idle", "failed"]


@pytest.fixture
def subscribe():
    """`subscribe(server, *events)` gives a new receiver, and an endpoint that points to it."""
    with ExitStack() as stack:

        def subscribe(server, *events, client=None, host="127.0.0.1", **behaviour):
            client = client or server.client
            receiver = stack.enter_context(Receiver(**behaviour))
            endpoint = client.webhooks.create(
                name="receiver",
                url=receiver.url.replace("127.0.0.1", host),
                event_types=[
                    event if "." in event else f"agent.session.{event}"
                    for event in events or LIFECYCLE
                ],
            )
            stack.callback(_unsubscribe, client, endpoint.id)
            return receiver, endpoint

        yield subscribe


def _unsubscribe(client, endpoint_id):
    """Servers are shared, and the receiver's port may soon be another test's."""
    if not client.is_closed() and endpoint_id in [each.id for each in client.webhooks.list()]:
        client.webhooks.delete(endpoint_id)
