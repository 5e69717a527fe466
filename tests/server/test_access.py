"""Tokens, the group gate, and the policy's rules."""

import hashlib
import json

import openai
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.server import eventually
from tests.support.sessions import Session

TOKENS = {name: f"{name}-token-0123456789" for name in ("local", "ann", "bob", "probe")}
POLICY = {
    "version": 1,
    "groups": ["agents"],
    "auth": {
        "tokens": [
            {"id": "ann", "token_env": "ANN_TOKEN", "scopes": ["agents:*"]},
            {"id": "bob", "token_sha256": hashlib.sha256(TOKENS["bob"].encode()).hexdigest()},
            {"id": "probe", "token_env": "PROBE_TOKEN", "scopes": ["metrics:read"]},
        ]
    },
    "endpoints": {
        "agents_vaults_list": {"enabled": True},
        "agents_vaults_get": {"limits": {"rate_per_minute": 5}},
        "agents_vaults_*": {"enabled": False},
        "group:agents": {"enabled": True},
        "*": {"enabled": False},
        "metrics": {"enabled": True},
        "agents_webhooks_*": {"scopes": ["agents:admin"], "limits": {"max_request_bytes": 100}},
        "agents_models_list": {"limits": {"rate_per_minute": 2}},
        "agents_runtimes_list": {"audit": "all"},
        "agents_files_list": {"audit": "off"},
        "agents_sessions_events_stream": {"limits": {"max_concurrency": 1}},
        "agents_responses_connect": {"limits": {"rate_per_minute": 3, "max_request_bytes": 200}},
    },
}


@pytest.fixture(scope="module")
def guarded(serve_module):
    return serve_module(
        policy=POLICY,
        ABX_SERVER_ENABLED_GROUPS=None,
        ABX_SERVER_LOG_FORMAT="json",
        ABX_SERVER_TOKEN=TOKENS["local"],
        ANN_TOKEN=TOKENS["ann"],
        PROBE_TOKEN=TOKENS["probe"],
    )


@pytest.fixture(scope="module")
def callers(guarded):
    return {name: guarded.http_for(token) for name, token in (TOKENS | {"nobody": None}).items()}


def outcome(answer):
    return answer.status_code, answer.json().get("error", {}).get("code")


def upgrade(server, **headers):
    url = f"ws://127.0.0.1:{server.port}/v1/responses"
    return connect(url, additional_headers=headers, proxy=None)


def test_the_agents_group_is_off_until_it_is_named(serve):
    opened = {"endpoints": {"agents_sessions_list": {"enabled": True}}}
    server = serve(ABX_SERVER_ENABLED_GROUPS=None, policy=opened)
    for path in ("/v1/agents/sessions", "/v1/unknown"):
        answer = server.http.get(path)
        assert outcome(answer) == (404, "endpoint_disabled")
        assert "ABX_SERVER_ENABLED_GROUPS=agents" in answer.text
    assert server.http.get("/health").json() == {"status": "ok"}
    assert "The group `agents` is off" in server.log


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Authorization": "Bearer dummy"}, (200, None)),
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, (200, None)),
        ({"Host": "[::1]:9"}, (200, None)),
        ({"Origin": "https://page.invalid"}, (403, "forbidden_origin")),
        ({"Origin": "http://127.0.0.1:1"}, (403, "forbidden_origin")),
        ({"Origin": "null"}, (403, "forbidden_origin")),
        ({"Host": "page.invalid", "Origin": "http://page.invalid"}, (403, "forbidden_host")),
        ({"Host": "127.0.0.1.page.invalid"}, (403, "forbidden_host")),
        ({"X-Forwarded-For": "192.0.2.1"}, (403, "forbidden_host")),
        ({"Forwarded": "for=192.0.2.1"}, (403, "forbidden_host")),
        ({"Host": "[broken"}, (403, "forbidden_host")),
    ],
)
def test_with_no_token_a_web_page_or_a_proxy_cannot_call(server, headers, expected):
    assert outcome(server.http.get("/v1/agents", headers=headers)) == expected


def test_with_a_token_any_host_and_origin_will_do(callers):
    headers = {"Host": "agents.invalid", "Origin": "https://page.invalid"}
    assert callers["ann"].get("/v1/agents", headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/v1/agents", {}, 401),
        ("/v1/agents", {"Authorization": "Bearer wrong"}, 401),
        ("/v1/agents", {"Authorization": f"Basic {TOKENS['ann']}"}, 401),
        ("/v1/agents", {"Authorization": f"bearer {TOKENS['ann']}"}, 200),
        ("/v1/agents", {"Authorization": "Bearer dummy", "X-Access-Token": TOKENS["bob"]}, 200),
        ("/v1/unknown", {}, 401),
        ("/capabilities", {"Authorization": f"Bearer {TOKENS['ann']}"}, 401),
        ("/capabilities", {"X-Access-Token": TOKENS["probe"]}, 200),
        ("/openapi.json", {}, 401),
        ("/health", {}, 200),
    ],
)
def test_which_header_opens_which_route(callers, path, headers, status):
    assert callers["nobody"].get(path, headers=headers).status_code == status


def test_the_server_token_alone_is_the_local_owner(serve):
    server = serve()
    agent = server.client.beta.agents.create(model="codex")
    server.restart(ABX_SERVER_TOKEN=TOKENS["local"])
    with pytest.raises(openai.AuthenticationError):
        server.client.beta.agents.retrieve(agent.id)
    assert server.client_for(TOKENS["local"]).beta.agents.retrieve(agent.id) == agent


def test_a_token_s_id_owns_what_it_creates(callers):
    path = "/v1/agents/" + callers["ann"].post("/v1/agents", json={"model": "codex"}).json()["id"]
    statuses = [callers[name].get(path).status_code for name in ("ann", "bob", "local")]
    assert statuses == [200, 404, 404]


def test_each_key_comes_from_the_most_specific_rule_that_sets_it(callers):
    endpoints = callers["local"].get("/capabilities").json()["endpoints"]
    closed = {id for id, access in endpoints.items() if not access["allowed"]}
    assert closed == {
        *("agents_vaults_create", "agents_vaults_get", "agents_vaults_update"),
        *("agents_vaults_delete", "openapi_json", "openapi_yaml"),
        *("docs_page", "console_page", "static_asset", "static_asset_in_folder", "doctor"),
        *("console_from_root", "console_from_slash", "docs_from_slash"),
    }
    assert endpoints["agents_vaults_get"]["limits"]["rate_per_minute"] == 5


def test_capabilities_say_what_a_call_would_get(callers):
    for name in ("ann", "bob", "probe"):
        capabilities = callers[name].get("/capabilities").json()
        assert capabilities["identity"] == name
        for id in ("agents_webhooks_list", "agents_vaults_list", "openapi_json", "metrics"):
            access = capabilities["endpoints"][id]
            answer = callers[name].get(access["path"])
            assert access["allowed"] == answer.is_success
            assert access["reason"] == (None if answer.is_success else outcome(answer)[1])


def test_the_checks_run_in_their_order(callers):
    large, hooks = {"name": "x" * 100}, "/v1/webhook_endpoints"
    assert outcome(callers["nobody"].post("/v1/vaults", json=large)) == (401, "unauthorized")
    assert outcome(callers["probe"].post("/v1/vaults", json=large)) == (404, "endpoint_disabled")
    assert outcome(callers["bob"].post(hooks, json=large)) == (403, "missing_scope")
    assert outcome(callers["ann"].post(hooks, json=large)) == (413, "payload_too_large")
    assert callers["ann"].post(hooks, json={}).status_code == 400


def test_the_rate_is_counted_for_each_identity(callers):
    *allowed, refused = (callers["ann"].get("/v1/models") for _ in range(3))
    assert [answer.status_code for answer in allowed] == [200, 200]
    assert outcome(refused) == (429, "rate_limited")
    assert 1 < int(refused.headers["retry-after"]) <= 60
    assert callers["bob"].get("/v1/models").status_code == 200


def test_a_stream_holds_its_place_until_its_reader_leaves(guarded, callers):
    ann = callers["ann"]
    events = Session(guarded, client=guarded.client_for(TOKENS["ann"])).path + "/events"
    with ann.stream("GET", events):
        assert outcome(ann.get(events)) == (429, "concurrency_limited")
        assert callers["bob"].get(events).status_code == 404

    def reopens():
        with ann.stream("GET", events) as stream:
            return stream.status_code == 200

    eventually(reopens, "the place to be free")


def test_the_audit_log_follows_each_endpoint_s_rule(guarded, callers):
    calls = [
        ("ann", "/v1/agents"),
        ("nobody", "/v1/files"),
        ("probe", "/v1/agents"),
        ("ann", "/v1/agents/runtimes"),
    ]
    ids = [callers[name].get(path).headers["x-request-id"] for name, path in calls]
    eventually(lambda: ids[-1] in guarded.log, "the last entry")
    entries = [
        (line["message"], line["identity"], line["endpoint"], line["status"])
        for line in map(json.loads, guarded.log.splitlines())
        if line["logger"] == "audit" and line["request_id"] in ids
    ]
    assert entries == [
        ("denied", "probe", "agents_definitions_list", 403),
        ("allowed", "ann", "agents_runtimes_list", 200),
    ]


def test_a_token_sent_in_the_wrong_place_is_not_logged(guarded, callers):
    answer = callers["nobody"].get(f"/v1/agents/{TOKENS['ann']}?key={TOKENS['bob']}")
    eventually(lambda: guarded.log.count(answer.headers["x-request-id"]) == 2, "both entries")
    assert not [token for token in TOKENS.values() if token in guarded.log]


def test_an_upgrade_is_refused_as_a_request_would_be(server, guarded):
    attempts = [
        (server, {"Origin": "https://page.invalid"}, 403, "forbidden_origin"),
        (guarded, {}, 401, "unauthorized"),
        (guarded, {"Authorization": f"Bearer {TOKENS['probe']}"}, 403, "missing_scope"),
    ]
    for target, headers, status, code in attempts:
        with pytest.raises(InvalidStatus) as raised, upgrade(target, **headers):
            pass
        answer = raised.value.response
        assert (answer.status_code, json.loads(answer.body)["error"]["code"]) == (status, code)
        assert answer.headers["x-agent-sandbox-local"] == "1"


def test_each_event_on_a_socket_counts_against_the_limits(guarded):
    codes = []
    with upgrade(guarded, Authorization=f"Bearer {TOKENS['ann']}") as connection:
        for message in ("{", " " * 201, "{}"):
            connection.send(message)
            codes.append(json.loads(connection.recv(30))["error"]["code"])
    assert codes == ["invalid_json", "payload_too_large", "rate_limited"]
