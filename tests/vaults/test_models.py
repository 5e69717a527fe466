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


def test_a_route_is_listed_and_a_missing_cli_is_marked(serve, model, tmp_path):
    bridge = tmp_path / "config.toml"
    bridge.write_text(
        '[[agents]]\nname = "team/main"\nmodel = "scripted"\n'
        f'[agents.config]\nendpoint = "{model.url}/responses"\napi_key_env = "OPENAI_API_KEY"\n'
    )
    models = serve(
        ABX_AGENTS_BRIDGE=bridge, ABX_AGENTS_ISOLATION="none", PATH=tmp_path
    ).client.models
    assert models.retrieve("team/main").x_agent_sandbox["kind"] == "route"
    assert [each.x_agent_sandbox["installed"] for each in models.list()] == [False] * 3
