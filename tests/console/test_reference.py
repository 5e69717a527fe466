"""/docs, and the page that `make spec` writes."""

import json
import subprocess
import sys

import pytest
import yaml
from playwright.sync_api import expect

from tests.console.browser import give_token
from tests.contract.rules import rules_of
from tests.support.server import REPOSITORY

TOKEN = "a-token-for-the-reference-0123456789"
# Drawing every operation is slow, so the page's own code is asked what it would draw.
RULES_BY_OPERATION = """async spec => {
    const { rulesOf } = await import("/static/reference.js");
    const found = {};
    for (const item of Object.values(spec.paths))
        for (const operation of Object.values(item).filter(each => each.operationId))
            found[operation.operationId] = rulesOf(spec, operation, item.parameters ?? []);
    return JSON.stringify(found);
}"""


def opened(page, tag, operation_id):
    page.locator(f".opblock-tag[data-tag='{tag}']").click()
    operation = page.locator(f".opblock[id$='-{operation_id}']")
    operation.locator(".opblock-summary-control").click()
    return operation


def check_an_operation(page):
    operation = opened(page, "Environments", "agents_environment_files_create")
    stateful = operation.locator(".rule", has_text="400 agents.file_exists").first
    for group in stateful.locator("xpath=ancestor::details/summary").all():
        group.click()
    stateful.locator("summary").click()
    expect(stateful).to_contain_text("The file exists with other content.")
    expect(stateful.locator("pre")).to_contain_text("POST /v1/agents/environments/$environment_id")
    expect(stateful.locator("pre")).to_contain_text('"path": "$existing_file"')
    expect(operation.locator(".responses-wrapper")).to_contain_text("size_bytes")
    expect(page.locator(".errors-wrapper")).to_have_count(0)


def test_the_docs_ask_for_the_token_show_rules_and_try_a_request(page, serve):
    server = serve(ABX_SERVER_TOKEN=TOKEN)
    page.goto(f"{server.url}/docs")
    give_token(page, TOKEN)

    check_an_operation(page)

    operation = opened(page, "Models", "agents_models_list")
    expect(tried(operation)).to_contain_text('"qwen-code"')


def tried(operation):
    operation.locator(".try-out__btn").click()
    operation.locator(".execute").click()
    return operation.locator(".live-responses-table")


def test_on_a_phone_the_examples_start_a_turn_and_list_its_session(page, server):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/docs")
    expect(page.locator(".info .description")).to_contain_text(f"{server.url}/v1")

    creation = opened(page, "Sessions", "agents_sessions_create")
    creation.get_by_role("tab", name="Schema").first.click()
    model = creation.locator(".json-schema-2020-12-head", has_text="model").first
    expect(model.locator(".json-schema-2020-12__attribute--primary")).to_have_text("string")
    samples = creation.locator(".rule pre").all_text_contents()
    requests = {text.split("\n")[0] for text in samples if " /v1/" in text}
    assert requests == {"POST /v1/agents/sessions"}
    groups = creation.locator(".rules > details > summary > code").all_text_contents()
    assert {"agent", "environment", "input"} < set(groups)
    assert len(groups) < len(samples) / 4

    with page.expect_response("**/v1/agents/sessions") as created:
        answer = tried(creation)
    id = created.value.json()["id"]
    expect(answer).to_contain_text(id)
    assert server.client.beta.agents.sessions.turns.list(id).data

    listing = page.locator(".opblock[id$='-agents_sessions_list']")
    listing.locator(".opblock-summary-control").click()
    expect(tried(listing)).to_contain_text(id)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_each_rule_stands_with_its_operation(page, serve):
    server = serve(ABX_AGENTS_FEATURES="chat_completions")  # whose body has no schema without it
    page.goto(f"{server.url}/console")

    shown = json.loads(page.evaluate(RULES_BY_OPERATION, server.document))

    def stands(rule):
        stated = {key: value for key, value in rule.definition.items() if key != "example"}
        return any(stated.items() <= each.items() for each in shown[rule.operation.id])

    rules = rules_of(server.document)
    assert rules
    assert [str(rule) for rule in rules if not stands(rule)] == []
    assert shown["health"] == []


def test_the_published_files_are_the_servers_document_and_a_page_that_needs_no_other(
    page, full_server, tmp_path
):
    command = [sys.executable, "-m", "clients.publish", tmp_path / "spec"]
    subprocess.run(command, cwd=REPOSITORY, env=full_server.env, check=True)
    served = full_server.http.get("/openapi.json").json()
    alone = (tmp_path / "spec" / "index.html").rename(tmp_path / "alone.html")

    assert json.loads((tmp_path / "spec" / "openapi.json").read_bytes()) == served
    assert yaml.load((tmp_path / "spec" / "openapi.yaml").read_bytes(), yaml.CSafeLoader) == served
    page.goto(alone.as_uri())
    check_an_operation(page)


@pytest.mark.parametrize("path", ["/docs", "/console"])
def test_a_page_may_run_only_the_servers_own_scripts(server, path):
    policy = server.http.get(path).headers["content-security-policy"].split("; ")

    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
