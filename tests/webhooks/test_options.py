"""What `webhook_options` adds: events about responses, and rotation with an overlap."""

import time

import openai
import pytest

from agent_sandbox.runtime.webhooks.endpoints import OVERLAP_SECONDS, Endpoint
from tests.support.model import Fail, Gate, Say
from tests.support.server import EVERYTHING

ENDINGS = [f"response.{status}" for status in ("completed", "failed", "cancelled", "incomplete")]
SDK = openai.OpenAI(api_key="unused")  # verifies, and sends nothing


def verifies(post, endpoint):
    try:
        SDK.webhooks.verify_signature(post.body, post.headers, secret=endpoint.signing_secret)
    except openai.InvalidWebhookSignatureError:
        return False
    return True


def test_each_background_response_is_announced_as_it_ended(full_server, model, subscribe):
    receiver, endpoint = subscribe(full_server, *ENDINGS)
    responses, gate = full_server.client.responses, Gate()
    responses.create(input="In the foreground.")
    ids = {
        status: responses.create(input=model.script(step), background=True).id
        for status, step in {"completed": Say("ok"), "failed": Fail(401), "cancelled": gate}.items()
    }
    responses.cancel(ids["cancelled"])
    gate.open()

    for status, id in ids.items():
        [post] = receiver.wait(id)
        event = SDK.webhooks.unwrap(post.body, post.headers, secret=endpoint.signing_secret)
        assert (event.type, post.event["data"]) == (f"response.{status}", {"id": id})
        assert responses.retrieve(event.data.id).status == status
    assert len(receiver.posts) == 3


def test_a_response_that_a_crash_cut_off_is_announced_as_failed(serve, model, subscribe):
    server, gate = serve(**EVERYTHING), Gate()
    receiver, _ = subscribe(server, *ENDINGS)
    response = server.client.responses.create(input=model.script(gate), background=True)
    gate.wait()

    server.kill()
    gate.open()
    server.start()

    assert receiver.wait(response.id)[0].type == "response.failed"


def test_old_secrets_sign_too_until_a_rotation_with_no_overlap(full_server, subscribe):
    webhooks = full_server.client.webhooks
    receiver, first = subscribe(full_server, *ENDINGS)
    secrets = [first]

    for overlap, valid in ((True, [1, 1]), (True, [1, 1, 1]), (False, [0, 0, 0, 1])):
        secrets.append(
            webhooks.rotate_secret(first.id, keep_old_secret_active_for_24_hours=overlap)
        )
        webhooks.test(first.id, event_type="response.incomplete")
        assert [verifies(receiver.posts[-1], each) for each in secrets] == valid


@pytest.mark.parametrize(("later", "signing"), [(-60, ["new", "old"]), (60, ["new"])])
def test_an_overlap_ends_after_a_day(monkeypatch, later, signing):
    fields = {"id": "", "owner": "", "name": "", "url": "", "event_types": (), "updated_at": 0}
    endpoint, now = Endpoint(**fields, secret="old").rotated("new", overlap=True), time.time()

    monkeypatch.setattr(time, "time", lambda: now + OVERLAP_SECONDS + later)

    assert endpoint.signing_secrets == signing
