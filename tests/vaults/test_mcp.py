"""Which credential reaches which MCP server, as the real CLIs call it."""

import socket

import pytest

from tests.support.mcp import McpServer
from tests.support.model import Gate, Mcp
from tests.support.refusals import refusal
from tests.support.server import EVERYTHING
from tests.support.sessions import Session, both_clis
from tests.vaults.desk import mcp_tool


def mcp_items(session):
    return [item for item in session.items() if item.type == "mcp_call"]


@both_clis
def test_a_definitions_headers_are_sent_and_never_shown(desk, cli):
    headers = {"Authorization": "Bearer Kq3-inline-token", "X-Team": "${HOME} & co"}
    definition = desk.agents.create(model=cli, tools=[mcp_tool(desk.mcp.url, headers)])
    session = Session(desk.server, cli, agent_id=definition.id)

    sent = desk.call(session)
    assert (sent["authorization"], sent["x-team"]) == tuple(headers.values())
    for agent in (definition, desk.agents.retrieve(definition.id), session.get().agent):
        assert agent.tools[0].transport.headers == dict.fromkeys(headers, "***")
    [item] = mcp_items(session)
    assert (item.server_label, item.name, item.status) == ("desk", "echo", "completed")


@both_clis
def test_a_rotated_token_is_used_by_the_same_process_in_the_next_turn(desk, cli):
    credential, desk.mcp.token = desk.store()
    session = desk.open(cli)
    assert desk.call(session)["authorization"] == f"Bearer {desk.mcp.token}"

    desk.mcp.token = "Wv5-rotated-token"
    desk.rotate(credential, token=desk.mcp.token)
    assert desk.call(session)["authorization"] == "Bearer Wv5-rotated-token"
    assert [request.method for request in desk.mcp.requests].count("initialize") == 1


@both_clis
def test_a_rotation_and_a_deletion_count_in_the_middle_of_a_turn(desk, cli):
    credential, token = desk.store()
    call, rotated, deleted = Mcp("desk", "echo", {"text": "hi"}), Gate(), Gate()
    session = desk.open(cli)

    session.send(desk.model.script(call, rotated, call, deleted, call))
    rotated.wait()
    desk.rotate(credential, token="Wv5-rotated-token")
    rotated.open()
    deleted.wait()
    desk.agents.vaults.credentials.delete(credential.id, vault_id=desk.vault.id)
    deleted.open()
    session.events()

    sent = [call.headers["authorization"] for call in desk.mcp.calls]
    assert sent == [f"Bearer {token}", "Bearer Wv5-rotated-token"]
    assert [item.status for item in mcp_items(session)] == ["completed", "completed", "failed"]


def test_a_credential_for_another_origin_is_not_sent(desk):
    with McpServer() as other:
        desk.store(other.url)
    desk.store(desk.mcp.url.replace("http:", "https:"))
    elsewhere, _ = desk.store(desk.mcp.url.replace("127.0.0.1", "localhost"))
    assert "authorization" not in desk.call(desk.open())
    with refusal("agents.credential_mismatch"):
        desk.open(credential_id=elsewhere.id)


def test_an_environments_vault_serves_its_sessions(desk, full_server):
    _, token = desk.store(expires_at="2099-01-01T00:00:00Z")
    environment = full_server.http.post(
        "/v1/agents/environments",
        json={"environment": {"type": "self_hosted"}, "vault_ids": [desk.vault.id]},
    )
    session = Session(
        full_server,
        agent={"tools": [mcp_tool(desk.mcp.url)]},
        environment={"type": "self_hosted", "id": environment.json()["id"]},
    )
    assert desk.call(session)["authorization"] == f"Bearer {token}"


def test_two_matching_credentials_need_a_choice(desk):
    desk.store(f"{desk.mcp.origin}/one")
    second, token = desk.store(f"{desk.mcp.origin}/two")
    with refusal("agents.credential_ambiguous", says="credential_id"):
        desk.open()
    assert desk.call(desk.open(credential_id=second.id))["authorization"] == f"Bearer {token}"


def test_a_header_and_a_credential_cannot_both_authorize(desk):
    desk.store()
    with refusal("agents.credential_ambiguous", says="Authorization header"):
        desk.open(headers={"authorization": "Bearer Kq3-inline-token"})


def test_a_session_takes_up_a_later_credential_and_keeps_to_it(desk):
    session = desk.open()
    credential, token = desk.store()
    assert desk.call(session)["authorization"] == f"Bearer {token}"
    desk.store()
    assert desk.call(session)["authorization"] == f"Bearer {token}"

    desk.agents.vaults.credentials.delete(credential.id, vault_id=desk.vault.id)
    with refusal("agents.credential_unavailable"):
        session.send("hello")


@pytest.mark.parametrize("gone", ["credential", "vault"])
def test_input_is_refused_once_its_credential_is_gone(desk, gone):
    credential, _ = desk.store()
    session = desk.open()
    if gone == "vault":
        desk.agents.vaults.delete(desk.vault.id)
    else:
        desk.agents.vaults.credentials.delete(credential.id, vault_id=desk.vault.id)
    with refusal("agents.credential_unavailable"):
        session.send("hello")
    assert list(session.api.turns.list(session.id)) == []


def test_input_is_refused_until_an_expired_token_is_replaced(desk):
    credential, _ = desk.store(expires_at="2099-01-01T00:00:00Z")
    session = desk.open()
    desk.rotate(credential, expires_at="2020-01-01T00:00:00Z")
    with refusal("agents.credential_expired", says=credential.id):
        session.send("hello")
    desk.rotate(credential, access_token="Wv5-renewed-token")
    assert desk.call(session)["authorization"] == "Bearer Wv5-renewed-token"


@both_clis
def test_a_server_that_answers_401_is_reported_and_used_once_it_is_mended(desk, cli):
    credential, _ = desk.store()
    desk.mcp.token = "Wv5-expected-token"
    session = desk.open(cli)
    session.ask("hello")
    [item] = mcp_items(session)
    assert (item.server_label, item.status) == ("desk", "failed")
    assert "401" in str(item.error)

    desk.rotate(credential, token=desk.mcp.token)
    assert desk.call(session)["authorization"] == "Bearer Wv5-expected-token"


@both_clis
def test_a_required_server_that_is_down_fails_the_turn(desk, cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        desk.mcp.url = f"http://127.0.0.1:{deaf.getsockname()[1]}/mcp"
        session = desk.open(cli, required=True)
        session.send("hello")
        [turn] = session.turns()
    assert (turn.status, turn.error.code) == ("failed", "connection_failed")
    assert "desk" in turn.error.message


def test_a_token_refused_in_mid_session_fails_that_call(desk, model):
    desk.store()
    session = desk.open()
    desk.call(session)
    desk.mcp.status = 401
    session.ask(model.script(Mcp("desk", "echo", {"text": "hi"})))
    _, item = mcp_items(session)
    assert (item.name, item.status) == ("echo", "failed")
    assert "401" in str(item.error)


@pytest.mark.sqlite_only
def test_a_restart_loses_vaults_in_memory_and_fails_the_turns_that_need_them(serve, desk_on, model):
    server = serve(**EVERYTHING | {"ABX_AGENTS_FEATURES": "-durable_vaults"})
    desk = desk_on(server)
    desk.store()
    session = desk.open()
    gate = Gate()
    session.send(model.script(gate))
    gate.wait()
    session.send("hello")

    server.kill()
    gate.open()
    server.start()
    assert list(desk.agents.vaults.list()) == []
    _, queued = session.turns()
    assert "agents.credential_unavailable" in queued.error.message
    with refusal("agents.credential_unavailable", says="durable_vaults"):
        session.send("hello")


def test_a_credential_outlives_a_kill_and_its_address_is_checked_anew(serve, desk_on):
    server = serve(**EVERYTHING | {"ABX_AGENTS_FEATURES": None})
    desk = desk_on(server)
    _, token = desk.store()
    session = desk.open()
    server.kill()
    server.start()
    assert desk.call(session)["authorization"] == f"Bearer {token}"

    server.restart(ABX_AGENTS_ALLOW_PRIVATE_URLS=None)
    desk.mcp.requests.clear()
    session.ask("hello")
    assert "ABX_AGENTS_ALLOW_PRIVATE_URLS" in str(mcp_items(session)[-1].error)
    assert desk.mcp.requests == []
