from tests.support.refusals import refusal


def test_the_adapters_and_the_callers_definitions_are_listed(server):
    definition = server.client.beta.agents.create(model="qwen")
    models = {model.id: model for model in server.client.models.list()}

    kinds = {"codex": "adapter", "qwen-code": "adapter", definition.id: "definition"}
    for id, kind in kinds.items():
        marker = models[id].x_agent_sandbox
        assert (marker["kind"], marker["installed"]) == (kind, True)
        assert models[id].owned_by == "agent-sandbox-local"
        assert server.client.models.retrieve(id) == models[id]

    server.client.beta.agents.delete(definition.id)
    with refusal("model_not_found", status=404):
        server.client.models.retrieve(definition.id)


def test_asking_for_an_unlisted_model_changes_nothing(server):
    before = list(server.client.models.list())
    for id in ("gpt-5", "vendor/model"):
        with refusal("model_not_found", status=404):
            server.client.models.retrieve(id)
    assert list(server.client.models.list()) == before
