"""Finding and starting sessions, and the screens that are not a session."""

import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.console.browser import fill_in, give_token, press, send, visit
from tests.support.model import DEFAULT_ANSWER, Fail
from tests.support.owners import TWO_OWNERS
from tests.support.receiver import Receiver
from tests.support.server import PATIENCE, PINNED_CLIS, REPOSITORY
from tests.support.sessions import Session


def rows(page):
    return page.locator(".list .rows > a")


@pytest.mark.parametrize(
    ("path", "target"), [("/", "/console"), ("/console/", "/console"), ("/docs/", "/docs")]
)
def test_a_path_that_people_type_leads_to_its_page(server, path, target):
    assert server.http.get(path, follow_redirects=True).url.path == target


def test_a_failed_session_is_found_and_deleted_by_keyboard(page, server, model):
    prompt = model.script(Fail(400, "That model is retired."), text="Polish the zeppelin")
    visit(page, server, "sessions/new")
    page.get_by_label("Model").fill("an-old-model")
    send(page, prompt)
    expect(page.get_by_role("alert")).to_contain_text("That model is retired.")
    assert model.requests(prompt)[0].model == "an-old-model"
    other = Session(server, metadata={"craft": "zeppelin"})
    page.route("**/sessions?*query=zepp*", lambda route: route.abort(), times=1)  # and is retried

    page.keyboard.press("/")
    with page.expect_response(lambda response: "query=zepp" in response.url):
        page.keyboard.type("zepp")
    expect(rows(page)).to_contain_text(["Untitled session", "Polish the zeppelin"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    other.api.delete(other.id)
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_be_focused()
    expect(rows(page)).to_contain_text("Last turn failed")

    press(page, "Running")
    expect(rows(page)).to_have_count(0)
    press(page, "Failed")
    page.reload()
    expect(rows(page)).to_have_count(1)
    page.get_by_label("Delete session").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No session matches.")).to_be_visible()
    expect(page.locator("main :focus")).to_have_count(1)


def test_the_request_runs_as_it_is_copied_in_each_language(page, server):
    prompt = """It's "$HOME" `a`\\n\n€"""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, server, "sessions/new")
    page.get_by_label(re.compile("^Agent")).select_option("codex")
    page.get_by_label("Model").fill("a-model")
    page.get_by_label("Message").fill(prompt)
    runners = {
        "Python": [sys.executable, "-c"],
        "TypeScript": [PINNED_CLIS / "node", "--input-type=module-typescript", "--eval"],
        "curl": ["sh", "-c"],
    }

    for language, runner in runners.items():
        press(page, language)
        press(page, "Copy")
        ran = subprocess.run(
            [*runner, page.evaluate("navigator.clipboard.readText()")],
            cwd=REPOSITORY / "clients",
            env={"PATH": os.defpath},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert DEFAULT_ANSWER in ran.stdout, ran.stderr

    for made in server.client.beta.agents.sessions.list(limit=3).data:
        first = server.client.beta.agents.sessions.items.list(made.id, order="asc").data[0]
        assert (made.agent.model, first.content[0].text) == ("a-model", prompt)


def test_a_saved_agent_starts_a_session_from_a_template(page, full_server):
    agents = full_server.client.beta.agents
    file = {"type": "inline", "path": "/workspace/seed.txt", "data": "c2VlZA=="}
    template = agents.environments.templates.create(name="Seeded", files=[file])
    visit(page, full_server, "agents")
    press(page, "New")
    fill_in(page, name="Reviewer", instructions="Be strict.")
    expect(page.locator(".facts")).to_contain_text("Be strict.")
    press(page, "Start a session")
    expect(page.get_by_label(re.compile("^Agent"))).to_have_value(re.compile("agent_"))
    visit(page, full_server, f"templates/{template.id}")
    expect(page.locator(".facts")).to_contain_text("seed.txt")
    press(page, "Start a session")
    expect(page.get_by_label("Environment")).to_have_value(template.id)
    send(page, "Hello")

    press(page, "Details")
    expect(page.get_by_role("region", name="Agent")).to_contain_text("Be strict.")
    page.get_by_role("link", name=re.compile("^env_")).click()
    page.get_by_role("button", name="seed.txt").click()
    expect(page.get_by_label("Preview").locator("pre")).to_have_text("seed")


def test_a_vault_takes_a_token_and_never_shows_it(page, server):
    visit(page, server, "vaults")
    press(page, "New")
    fill_in(page, name="Desk")
    press(page, "Add a token")
    fill_in(page, name="key", mcp_server_url="https://desk.invalid/mcp", token="a-secret-value")

    expect(page.get_by_role("cell", name="https://desk.invalid/mcp")).to_be_visible()
    assert "a-secret-value" not in page.content()
    press(page, "Delete vault")
    fill_in(page, "Delete")
    expect(rows(page).filter(has_text="Desk")).to_have_count(0)


def test_an_automation_shows_its_next_run_and_is_run_and_paused(page, full_server):
    target = {"type": "existing_session", "session_id": Session(full_server).id}
    automation = full_server.client.beta.agents.automations.create(
        type="once", name="Later", run_at=4102488000, target=target | {"instructions": "Report."}
    )
    visit(page, full_server, f"automations/{automation.id}")

    expect(page.locator(".facts")).to_contain_text("Next runJan 1, 2100")
    press(page, "Pause")
    expect(page.locator(".heading .badge")).to_have_text("Paused")
    press(page, "Run now")
    page.get_by_role("row", name="Started").get_by_role("link").click()
    expect(page.locator(".user")).to_contain_text("Report.")


def test_an_edit_of_a_note_does_not_overwrite_a_newer_one(page, full_server):
    visit(page, full_server, "memory")
    press(page, "New")
    fill_in(page, name="Team")
    press(page, "New note")
    fill_in(page, path="style.md", content="Be **brief**.")
    expect(page.get_by_label("Note", exact=True).locator("strong")).to_have_text("brief")
    store, note = page.url.split("/")[-2:]

    press(page, "Edit")
    newer = {"content": "Newer.", "expected_revision": 1}
    full_server.http.post(f"/v1/agents/memory_stores/{store}/notes/{note}", json=newer)
    expect(page.locator(".markdown")).to_have_text("Newer.")
    fill_in(page, content="Mine.")

    expect(page.get_by_role("alert")).to_contain_text("revision")


def test_a_webhook_s_deliveries_are_listed(page, full_server):
    with Receiver() as receiver:
        visit(page, full_server, "webhooks")
        press(page, "New")
        expect(page.get_by_label("agent.session.created")).to_be_checked()
        fill_in(page, name="Mine", url=receiver.url)
        expect(page.locator(".request")).to_contain_text("whsec_")

        Session(full_server)
        expect(page.get_by_role("row", name="agent.session.created")).to_contain_text("Delivered")
        press(page, "Send a sample")
        expect(page.get_by_role("status")).to_have_text("It answered 200.")
        press(page, "Delete endpoint")
        fill_in(page, "Delete")
        expect(rows(page).filter(has_text="Mine")).to_have_count(0)


def test_a_tenant_sees_its_own_figures_and_what_is_closed_says_why(page, serve, model):
    server = serve(**TWO_OWNERS)
    session = Session(server, client=server.client_for(TWO_OWNERS["ONE"]))
    session.send(model.script(Fail(400), text="A doomed task"))
    visit(page, server, "overview")
    give_token(page, TWO_OWNERS["ONE"])

    expect(page.get_by_label("Failures by cause")).to_contain_text("Invalid request1")
    expect(page.get_by_label("Sessions to look at")).to_contain_text("A doomed task")
    expect(page.get_by_label("What doctor finds")).to_contain_text("doctor:read")
    for screen in ("Automations", "Memory"):
        press(page, screen)
        expect(page.locator("main")).to_contain_text(f"ABX_AGENTS_FEATURES={screen.lower()}")
    press(page, "Sessions")
    press(page, "Attach a file")
    expect(page.get_by_role("alert")).to_contain_text("ABX_AGENTS_FEATURES=attachments")
