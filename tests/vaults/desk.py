import secrets

from tests.support.model import Mcp
from tests.support.sessions import Session


def mcp_tool(url, headers=None, **fields):
    transport = {"type": "http", "server_url": url, "headers": headers}
    return {"type": "mcp", "server_label": "desk", "transport": transport, **fields}


class Desk:
    """A vault and an MCP server of one test's own, and sessions that use them."""

    def __init__(self, server, model, mcp):
        self.server = server
        self.agents = server.client.beta.agents
        self.model = model
        self.mcp = mcp
        self.vault = self.agents.vaults.create()

    def store(self, url=None, **auth):
        """A credential with a fresh token, and that token."""
        token = f"tok{secrets.token_hex(12)}"
        secret = {"type": "static_bearer", "token": token}
        if auth:
            secret = {"type": "mcp_oauth", "access_token": token, **auth}
        auth = {"mcp_server_url": url or self.mcp.origin, **secret}
        return self.agents.vaults.credentials.create(self.vault.id, name="key", auth=auth), token

    def rotate(self, credential, **auth):
        auth["type"] = credential.auth.type
        self.agents.vaults.credentials.update(credential.id, vault_id=self.vault.id, auth=auth)

    def open(self, cli="codex", **tool):
        agent = {"tools": [mcp_tool(self.mcp.url, **tool)]}
        return Session(self.server, cli, agent=agent, vault_ids=[self.vault.id])

    def call(self, session):
        """Have the agent call a tool, and return the headers that reached the MCP server."""
        earlier = len(self.mcp.calls)
        prompt = self.model.script(Mcp("desk", "echo", {"text": "hi"}))
        session.ask(prompt)
        assert "echo: hi" in self.model.requests(prompt)[-1].result
        [call] = self.mcp.calls[earlier:]
        return call.headers
