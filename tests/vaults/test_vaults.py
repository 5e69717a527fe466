"""Public URLs here are only stored: no session uses these vaults."""

import uuid

import pytest

from tests.support.owners import TWO_OWNERS
from tests.support.refusals import refusal
from tests.vaults.desk import mcp_tool

URL = "https://mcp.example.com/mcp"
TOKEN = "Jx9-first-vault-token"
BEARER = {"type": "static_bearer", "mcp_server_url": URL, "token": TOKEN}
OAUTH = {"type": "mcp_oauth", "mcp_server_url": URL, "access_token": TOKEN}
LATER = "2099-01-01T00:00:00+08:00"


@pytest.fixture
def vaults(server):
    return server.client.beta.agents.vaults


@pytest.fixture
def vault(vaults):
    vault = vaults.create()
    yield vault
    vaults.delete(vault.id)


def differences(thing):
    return thing.x_agent_sandbox["differences"]


def test_a_vault_is_created_read_updated_and_deleted(vaults):
    made = vaults.create(name="  team ", metadata={"a": "1"})
    assert made.to_dict() == {
        "id": made.id,
        "object": "vault",
        "name": "team",
        "metadata": {"a": "1"},
        "created_at": made.created_at,
        "x_agent_sandbox": {
            "local": True,
            "compute": "local_state",
            "differences": [],
        },
    }
    assert vaults.update(made.id, metadata={"b": "2"}).name == "team"
    changed = vaults.update(made.id, name=None)
    assert (changed.name, changed.metadata) == (None, {"b": "2"})
    assert vaults.retrieve(made.id) == changed

    credential = vaults.credentials.create(made.id, name="key", auth=BEARER)
    assert vaults.delete(made.id).deleted
    with refusal("resource_not_found", status=404):
        vaults.retrieve(made.id)
    with refusal("resource_not_found", status=404):
        vaults.credentials.retrieve(credential.id, vault_id=made.id)


def test_lists_are_filtered_and_paged(vaults, vault):
    tag = {'a "team".name': uuid.uuid4().hex}
    kinds = [
        (vaults.create, vaults.list),
        (
            lambda **fields: vaults.credentials.create(vault.id, name="key", auth=BEARER, **fields),
            lambda **filters: vaults.credentials.list(vault.id, **filters),
        ),
    ]
    for create, list_ in kinds:
        create(metadata={})
        ids = [create(metadata=tag | {"n": n}).id for n in "123"]
        for filters, expected in [
            ({"limit": 1}, ids[::-1]),
            ({"order": "asc", "limit": 2}, ids),
            ({"metadata": tag | {"n": "2"}}, [ids[1]]),
            ({"status": "active"}, ids[::-1]),
            ({"status": ["active", "archived"]}, ids[::-1]),
            ({"status": "archived"}, []),
        ]:
            assert [each.id for each in list_(**{"metadata": tag} | filters)] == expected


def test_a_credential_shows_everything_but_its_token(vaults, vault):
    made = vaults.credentials.create(vault.id, name="key", auth=BEARER, metadata={"a": "1"})
    assert made.to_dict() == {
        "id": made.id,
        "object": "vault.credential",
        "vault_id": vault.id,
        "name": "key",
        "auth": {"type": "static_bearer", "mcp_server_url": URL},
        "metadata": {"a": "1"},
        "created_at": made.created_at,
        "updated_at": made.created_at,
        "x_agent_sandbox": made.x_agent_sandbox,
    }
    rotation = {"type": "static_bearer", "token": "another"}
    rotated = vaults.credentials.update(made.id, vault_id=vault.id, auth=rotation)
    assert rotated.to_dict() == made.to_dict() | {"updated_at": rotated.updated_at}

    with refusal("resource_not_found", status=404):
        vaults.credentials.retrieve(made.id, vault_id=vaults.create().id)
    assert vaults.credentials.delete(made.id, vault_id=vault.id).deleted
    assert list(vaults.credentials.list(vault.id)) == []


def test_an_expiry_belongs_to_its_token(vaults, vault):
    made = vaults.credentials.create(vault.id, name="key", auth=OAUTH | {"expires_at": LATER})

    def expiry_after(**auth):
        auth["type"] = "mcp_oauth"
        return vaults.credentials.update(made.id, vault_id=vault.id, auth=auth).auth.expires_at

    assert expiry_after() == LATER
    assert expiry_after(access_token="second") is None
    assert expiry_after(access_token="third", expires_at=LATER) == LATER
    assert expiry_after(expires_at=None) is None
    with refusal("agents.credential_type_mismatch", param="auth.type"):
        rotation = {"type": "static_bearer", "token": TOKEN}
        vaults.credentials.update(made.id, vault_id=vault.id, auth=rotation)


def limited(*hosts):
    return {"type": "limited", "allowed_hosts": hosts}


VARIABLE = {"secret_name": "KEY", "secret_value": TOKEN, "networking": limited("example.com")}
REFRESH = {
    "client_id": "client",
    "refresh_token": TOKEN,
    "token_endpoint": "https://mcp.example.com/token",
    "token_endpoint_auth": {"type": "none"},
}


@pytest.mark.parametrize(
    ("param", "auth"),
    [
        ("auth.type", {"type": "environment_variable", **VARIABLE}),
        ("auth.refresh", OAUTH | {"refresh": REFRESH}),
        ("auth.expires_at", OAUTH | {"expires_at": "2099-02-30T00:00:00Z"}),
        ("auth.networking.type", BEARER | {"networking": {"type": "unrestricted"}}),
        ("auth.networking.allowed_hosts", BEARER | {"networking": limited("example.com")}),
        ("auth.mcp_server_url", BEARER | {"mcp_server_url": "http://mcp.example.com/"}),
        ("auth.mcp_server_url", BEARER | {"mcp_server_url": f"https://{TOKEN}@example.com/"}),
        ("auth.mcp_server_url", BEARER | {"mcp_server_url": "https://192.168.0.1/"}),
        ("auth.mcp_server_url", BEARER | {"mcp_server_url": "https://localhost/"}),
        ("auth.token", BEARER | {"token": f"{TOKEN}\n"}),
        ("auth.access_token", OAUTH | {"access_token": f"{TOKEN}\r\nHost: x"}),
    ],
)
def test_a_refused_credential_is_neither_kept_nor_quoted(vaults, vault, param, auth):
    with refusal(param=param) as raised:
        vaults.credentials.create(vault.id, name="key", auth=auth)
    assert TOKEN[:4] not in raised.value.response.text
    assert list(vaults.credentials.list(vault.id)) == []


def test_a_credential_may_be_limited_to_its_own_host(vaults, vault):
    auth = BEARER | {"networking": limited("mcp.example.com")}
    assert vaults.credentials.create(vault.id, name="key", auth=auth).auth.mcp_server_url == URL


def test_each_owner_has_a_limit_and_vaults_of_their_own(serve, mcp):
    server = serve(**TWO_OWNERS, ABX_AGENTS_MAX_VAULTS=1, ABX_AGENTS_MAX_CREDENTIALS=1)
    one, two = (server.client_for(server.env[id]).beta.agents for id in ("ONE", "TWO"))
    vault = one.vaults.create()
    credential = one.vaults.credentials.create(vault.id, name="key", auth=BEARER)
    with refusal("agents.limit_reached", says="ABX_AGENTS_MAX_VAULTS"):
        one.vaults.create()
    with refusal("agents.limit_reached", says="ABX_AGENTS_MAX_CREDENTIALS"):
        one.vaults.credentials.create(vault.id, name="key", auth=BEARER)

    own = two.vaults.create()
    assert list(two.vaults.list()) == [own]
    with refusal("resource_not_found", status=404):
        two.sessions.create(agent={"model": "codex"}, vault_ids=[vault.id])
    tool = mcp_tool(mcp.url, credential_id=credential.id)
    with refusal("agents.credential_unavailable"):
        two.sessions.create(agent={"model": "codex", "tools": [tool]}, vault_ids=[own.id])

    one.vaults.delete(vault.id)
    assert one.vaults.create().id != vault.id


@pytest.mark.sqlite_only
def test_markers_say_how_a_credential_is_kept(serve):
    def marked(server):
        vaults = server.client.beta.agents.vaults
        return differences(vaults.credentials.create(vaults.create().id, name="key", auth=BEARER))

    exposed = serve(ABX_AGENTS_ISOLATION="none", ABX_AGENTS_FEATURES="all, -durable_vaults")
    assert marked(exposed) == ["memory_only", "secret_in_agent_env"]
    isolated = serve(ABX_AGENTS_ISOLATION="bubblewrap")
    assert marked(isolated) == []
