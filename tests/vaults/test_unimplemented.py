import pytest

from tests.support.refusals import refusal

CODE = "agents.not_implemented_locally"


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/v1/responses/input_tokens"),
        ("DELETE", "/v1/models/codex"),
        ("POST", "/v1/agents/environments/env_1/register"),
        ("GET", "/v1/agents/environments/env_1/connect"),
    ],
)
def test_what_has_no_local_counterpart_is_a_marked_404(server, method, path):
    response = server.http.request(method, path)
    body = response.json()
    assert response.status_code == 404
    assert (body["error"]["type"], body["error"]["code"]) == ("not_found_error", CODE)
    assert body["x_agent_sandbox"]["differences"] == ["not_implemented_locally"]
    assert response.headers["x-should-retry"] == "false"
    assert response.headers["x-agent-sandbox-local"] == "1"


def test_the_sdk_is_told_what_to_do_instead(server):
    with refusal(CODE, status=404, says="usage"):
        server.client.responses.input_tokens.count(model="codex", input="hello")
    definition = server.client.beta.agents.create(model="codex")
    with refusal(CODE, status=404, says="DELETE /v1/agents/"):
        server.client.models.delete(definition.id)
    assert server.client.models.retrieve(definition.id).id == definition.id
