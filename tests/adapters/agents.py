"""Agents to test with, and what they need."""

import pytest

from tests.support.sessions import Session

# Codex gives a model that it does not know plain tools, and its own newest one JavaScript.
AGENTS = {
    "codex": {"adapter": "codex", "model": "plain-tools"},
    "codex-code-mode": {"adapter": "codex", "model": "codex"},
    "qwen-code": {"adapter": "qwen-code", "model": "plain-tools"},
}
every_agent = pytest.mark.parametrize("cli", AGENTS)


def start(server, cli, environment=None, **agent):
    options = {"environment": environment} if environment else {}
    return Session(server, agent=AGENTS[cli] | agent, **options)


def respond(server, cli, **options):
    agent = AGENTS[cli]
    extra = {"adapter": agent["adapter"]}
    # A strict client refuses the `command_execution` items of a response.
    client = server.client_for("any", strict=False)
    return client.responses.create(model=agent["model"], extra_body=extra, **options)


def bound(directory):
    return {"type": "self_hosted", "workspace_directory": str(directory)}


def mcp_tool(label, server, **options):
    transport = {"type": "http", "server_url": server.url}
    return {"type": "mcp", "server_label": label, "transport": transport, **options}


def function(name):
    parameters = {"type": "object", "properties": {"id": {"type": "integer"}}}
    return {"type": "function", "name": name, "description": "A tool.", "parameters": parameters}


def of_type(session, kind):
    return [item for item in session.items() if item.type == kind]


def answers(session):
    said = [item for item in of_type(session, "message") if item.role == "assistant"]
    return [(item.content[0].text, item.phase or item.status) for item in said]


def deltas(session, kind="output_text"):
    return "".join(e.delta for e in session.events() if e.type.endswith(f"{kind}.delta"))
