import openai
import pytest

from tests.support.mcp import McpServer
from tests.support.model import Mcp, Say


def mcp_tool(url, header):
    transport = {"type": "http", "server_url": url, "headers": {"X-Key": header}}
    return {"type": "mcp", "server_label": "docs", "transport": transport}


def answer(server, **options):
    with server.client.beta.agents.sessions.create(stream=True, **options) as stream:
        return stream.get_final_result()


def test_an_update_changes_only_what_it_names(server):
    agents = server.client.beta.agents
    made = agents.create(model="qwen", name="a", instructions="be brief", metadata={"k": "v"})

    updated = agents.update(made.id, name=None, model="qwen3-coder")

    assert (updated.id, updated.name, updated.instructions) == (made.id, None, "be brief")
    assert updated.metadata == {"k": "v"}
    assert updated.x_agent_sandbox["adapter"] == "qwen-code"
    assert agents.retrieve(made.id) == agents.list(limit=1).data[0] == updated


def test_a_session_keeps_the_definition_that_it_started_with(server, model):
    agents = server.client.beta.agents
    definition = agents.create(model="real-model", instructions="Speak like a ship's captain.")
    session = agents.sessions.create(agent_id=definition.id)
    agents.update(definition.id, instructions="Speak like a judge.")
    agents.delete(definition.id)

    prompt = model.script(Say("aye"))
    with agents.sessions.stream(session.id, input=prompt) as stream:
        stream.until_done()

    [request] = model.requests(prompt)
    assert request.model == "real-model"
    assert "ship's captain" in request.text
    assert "like a judge" not in request.text
    assert "snapshot_at_session_start" in session.x_agent_sandbox["differences"]
    with pytest.raises(openai.NotFoundError):
        agents.retrieve(definition.id)


def test_a_session_can_override_its_definition(server):
    agents = server.client.beta.agents
    definition = agents.create(model="a", instructions="kept")

    agent = agents.sessions.create(agent_id=definition.id, agent={"model": "b"}).agent

    assert (agent.id, agent.model, agent.instructions) == (definition.id, "b", "kept")


def test_a_fetched_agent_can_be_sent_back_with_its_masked_headers(server, model):
    agents = server.client.beta.agents
    with McpServer() as mcp:
        fetched = agents.create(model="codex", tools=[mcp_tool(mcp.url, "write-only-value")])
        assert fetched.tools[0].transport.headers == {"X-Key": "***"}

        prompt = model.script(Mcp("docs", "echo", {"text": "hi"}), Say("done"))
        answer(server, agent=fetched.to_dict(), input=prompt)

        assert mcp.calls[0].headers["x-key"] == "write-only-value"
        with pytest.raises(openai.BadRequestError, match="masked header"):
            agents.update(fetched.id, tools=[mcp_tool(f"{mcp.url}/elsewhere", "***")])
