"""Which sessions take an executor, and who may connect one. The spec's rules have the refusals."""

from contextlib import ExitStack

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.docs.snippets import snippets
from tests.executors.conftest import EXECUTORS
from tests.support.model import Run, Say
from tests.support.refusals import refusal
from tests.support.sessions import Session

KEY = {"suite": "test", "x25519_public_key": "a2V5", "mlkem768_public_key": "a2V5"}
TOKENS = {"APP_TOKEN": "token-of-the-app", "EXECUTOR_TOKEN": "token-of-the-executor"}


def call(session, route, http=None, **body):
    url = f"{session.environment.remote_url}/cloud/environment/{session.environment.id}/{route}"
    return (http or session.server.http).post(url, json=body)


def register(session, http=None):
    profile = "noise_hybrid_ik_v1"
    return call(session, "register", http, security_profile=profile, executor_public_key=KEY).json()


def upgrade_status(url):
    try:
        with connect(url, proxy=None):
            return 101
    except InvalidStatus as refused:
        return refused.response.status_code


def test_all_features_leave_a_named_directory_on_the_server(full_server, model, tmp_path):
    named = {"type": "self_hosted", "workspace_directory": str(tmp_path)}
    session = Session(full_server, environment=named)

    session.ask(model.script(Run("touch here"), Say("Done.")))

    assert session.get().environment.remote_url == ""
    assert (tmp_path / "here").exists()


def test_with_the_feature_the_other_ways_still_use_the_servers_machine(host, model, tmp_path):
    named = {"type": "self_hosted", "workspace_directory": str(tmp_path)}
    stored = host.http.post("/v1/agents/environments", json={"environment": named}).json()
    ways = [
        (None, host.workspace / "omitted"),
        ({"type": "self_hosted"}, host.workspace / "unnamed"),
        ({"type": "self_hosted", "id": stored["id"]}, tmp_path / "attached"),
    ]
    for environment, file in ways:
        session = Session(host, environment=environment)

        session.ask(model.script(Run(f"touch {file.name}"), Say("Done.")))

        assert session.get().environment.remote_url == ""
        assert file.exists()


def test_a_system_directory_can_be_an_executors_but_not_the_servers(host):
    named = {"type": "self_hosted", "workspace_directory": "/usr/src/app"}

    assert Session(host, environment=named).get().environment.workspace_directory == "/usr/src/app"
    refused = host.http.post("/v1/agents/environments", json={"environment": named})
    assert refused.json()["error"]["code"] == "agents.workspace_refused"


def test_qwen_code_is_refused_by_name(remote, host):
    with refusal("agents.unsupported_by_adapter", says="qwen-code"):
        remote(cli="qwen")

    runtimes = host.http.get("/v1/agents/runtimes").json()["data"]
    assert [each["id"] for each in runtimes if "executors" in each["features"]] == ["codex"]


def test_the_urls_are_those_at_which_a_proxy_was_reached(host):
    named = {"type": "self_hosted", "workspace_directory": "/workspace"}
    headers = {"Host": "localhost:8443", "X-Forwarded-Proto": "https"}

    made = host.http.post("/v1/agents/sessions", json={"environment": named}, headers=headers)
    environment = made.json()["environment"]
    registered = host.http.post(
        f"/v1/executors/cloud/environment/{environment['id']}/register",
        json={"security_profile": "noise_hybrid_ik_v1", "executor_public_key": KEY},
        headers=headers,
    )

    assert environment["remote_url"] == "https://localhost:8443/v1/executors"
    assert registered.json()["url"].startswith("wss://localhost:8443/v1/executors/channel?")


def test_only_the_latest_ticket_opens_the_channel(remote, host):
    session = remote()
    earlier, latest = register(session)["url"], register(session)["url"]

    assert [upgrade_status(url) for url in (earlier, latest.partition("?")[0])] == [401, 401]
    assert upgrade_status(latest) == 101
    assert latest.partition("=")[2] not in host.log


def test_a_cli_that_the_server_did_not_send_is_not_vouched_for(remote):
    session = remote()

    verdict = call(
        session,
        "validate",
        executor_registration_id=register(session)["executor_registration_id"],
        harness_public_key=KEY,
        harness_key_authorization="made up",
    )

    assert verdict.json()["valid"] is False


@pytest.fixture(scope="module")
def guarded(serve_module):
    _, policy = snippets("docs/guides/access.md", "json")
    return serve_module(**EXECUTORS, **TOKENS, ABX_SERVER_POLICY=policy)


def test_the_documented_token_connects_executors_and_does_nothing_else(guarded, remote, model):
    session = remote(guarded, client=guarded.client_for(TOKENS["APP_TOKEN"]))

    assert "401" in session.start_executor("no-such-token").last_words()
    session.connect(TOKENS["EXECUTOR_TOKEN"])

    assert session.ask(model.script(Run("pwd"), Say("Done."))) == "Done."
    assert session.commands()[0].output == f"{session.directory}\n"
    with refusal("missing_scope", status=403):
        guarded.client_for(TOKENS["EXECUTOR_TOKEN"]).beta.agents.sessions.list()


def test_open_channels_count_against_their_owners_limit(guarded, remote):
    client, http = (
        guarded.client_for(TOKENS["APP_TOKEN"]),
        guarded.http_for(TOKENS["EXECUTOR_TOKEN"]),
    )
    urls = [register(remote(guarded, client=client), http)["url"] for _ in range(5)]

    with ExitStack() as channels:
        for url in urls[:4]:
            channels.enter_context(connect(url, proxy=None))

        assert upgrade_status(urls[4]) == 429
    assert "identity=app endpoint=agents_executors_channel status=429" in guarded.log
