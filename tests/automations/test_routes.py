"""Each operation, through the strict SDK."""

from base64 import b64encode

import pytest

from tests.automations.driver import FAR, answer_of, existing, new_session, said
from tests.support.model import Run, Say
from tests.support.refusals import refusal
from tests.support.sessions import Session, both_clis


def test_an_automation_is_saved_changed_and_deleted_without_being_invoked(driver):
    api, sessions = driver.api, driver.server.client.beta.agents.sessions
    before = sessions.list().data

    made = driver.periodic(new_session(metadata={"job": "report"}), timezone="Asia/Tokyo")

    assert (made.type, made.status, made.created_by.type) == ("periodic", "active", "developer")
    assert made.next_run_at % 86400 == 18 * 3600
    assert made.target.input[0].content[0].text == "Go."
    assert api.retrieve(made.id) == made
    assert (driver.invocations(made), sessions.list().data) == ([], before)

    changed = api.update(made.id, name="Report", timezone="UTC", metadata={"team": "sales"})

    assert (changed.name, changed.metadata) == ("Report", {"team": "sales"})
    assert (changed.expression, changed.target) == (made.expression, made.target)
    assert changed.next_run_at % 86400 == 3 * 3600
    assert api.delete(made.id).deleted
    with refusal("resource_not_found", status=404):
        api.retrieve(made.id)


def test_lists_are_paged_and_can_be_narrowed_to_a_session(driver):
    session, other = Session(driver.server), Session(driver.server)
    targets = existing(session), new_session(), existing(other), existing(session)
    ids = [driver.once(target).id for target in targets]
    driver.server.client.beta.agents.sessions.delete(other.id)
    invoked = [driver.api.invocations.create(ids[2]).id for _ in range(3)]

    assert [one.id for one in driver.api.list(limit=3)] == ids[::-1]
    narrowed = driver.api.list(session_id=session.id, order="asc", limit=1)
    assert [one.id for one in narrowed] == [ids[0], ids[3]]
    assert [one.id for one in driver.api.invocations.list(ids[2], limit=2)] == invoked[::-1]
    assert driver.api.invocations.list(ids[0]).data == []
    with refusal("resource_not_found", status=404):
        driver.api.invocations.retrieve(invoked[0], automation_id=ids[0])


@both_clis
def test_a_manual_invocation_makes_the_session_that_the_target_describes(driver, model, cli):
    secret, data = "a-variable-that-stays-sealed", b64encode(b"from the file\n").decode()
    environment = {
        "type": "openai_hosted",
        "env": {"KEY": secret},
        "files": [{"type": "inline", "path": "/workspace/in.txt", "data": data}],
        "setup_commands": [{"command": "echo from the setup > made.txt"}],
    }
    prompt = model.script(Run("echo $(cat in.txt made.txt) ${#KEY}"), Say("Read."))
    target = new_session(prompt, agent={"model": cli}, environment=environment, metadata={"a": "b"})
    automation = driver.api.pause(driver.once(target).id)

    invocation = driver.api.invocations.create(automation.id)

    assert (invocation.status, invocation.source.type) == ("completed", "manual")
    assert invocation.scheduled_at is None
    assert answer_of(driver.server, invocation.session_id) == "Read."
    assert f"from the file from the setup {len(secret)}" in model.requests(prompt)[-1].result
    sessions = driver.server.client.beta.agents.sessions
    assert sessions.retrieve(invocation.session_id).metadata == {"a": "b"}
    assert driver.api.invocations.retrieve(invocation.id, automation_id=automation.id) == invocation
    assert driver.api.retrieve(automation.id) == automation
    assert automation.target.environment.files[0].size_bytes == 14
    assert not any(text in automation.to_json() for text in (secret, data, "made.txt"))
    assert secret.encode() not in driver.server.stored


def test_each_invocation_reads_the_saved_agent_and_the_template_again(driver, model):
    agents = driver.server.client.beta.agents
    agent = agents.create(model="codex", instructions="The first instructions.")
    template = agents.environments.templates.create(env={"STAGE": "first"})
    environment = {"type": "openai_hosted", "environment_template_id": template.id}
    prompt = model.script(Run("echo stage=$STAGE"), Say("Done."))
    automation = driver.once(new_session(prompt, agent_id=agent.id, environment=environment))
    agents.update(agent.id, instructions="The second instructions.")
    agents.environments.templates.update(template.id, env={"STAGE": "second"})

    answer_of(driver.server, driver.api.invocations.create(automation.id).session_id)

    assert "The second instructions." in model.requests(prompt)[-1].text
    assert "stage=second" in model.requests(prompt)[-1].result
    assert (automation.target.agent, automation.target.agent_id) == (None, agent.id)


def test_a_new_target_replaces_the_old_one_whole(driver):
    sessions = driver.server.client.beta.agents.sessions
    files = [{"type": "inline", "path": "/workspace/old.txt", "data": ""}]
    agent = {"model": "codex", "instructions": "Old.", "tools": [{"type": "automations"}]}
    old = new_session(agent=agent, environment={"type": "openai_hosted", "files": files})
    automation = driver.once(old)

    driver.api.update(automation.id, target=new_session())

    made = sessions.retrieve(driver.api.invocations.create(automation.id).session_id)
    assert (made.agent.instructions, made.agent.tools, made.environment.files) == (None, [], [])


def test_a_retrieved_target_can_be_sent_back_with_its_masked_header(driver):
    transport = {"type": "http", "server_url": driver.server.url, "headers": {"X-Key": "secret"}}
    tool = {"type": "mcp", "server_label": "docs", "transport": transport}
    automation = driver.once(new_session(agent={"model": "codex", "tools": [tool]}))
    target = automation.target.to_dict() | {"input": said("Again.")}

    changed = driver.api.update(automation.id, target=target)

    assert changed.target.agent == automation.target.agent
    assert changed.target.input[0].content[0].text == "Again."


@pytest.mark.parametrize(
    "environment",
    [{"type": "none"}, {"type": "self_hosted", "workspace_directory": "/workspace/unmade"}],
)
def test_saving_an_automation_leaves_no_environment_behind(driver, environment):
    before = driver.server.column("SELECT id FROM environments")

    shown = driver.once(new_session(environment=environment)).target.environment

    assert shown.to_dict().items() >= environment.items()
    assert driver.server.column("SELECT id FROM environments") == before
    assert not (driver.server.workspace / "unmade").exists()


def test_deleting_an_automation_removes_what_it_stored_and_keeps_its_session(driver):
    session = Session(driver.server)
    files = [{"type": "inline", "path": "/workspace/a-file-to-forget", "data": ""}]
    made = driver.once(new_session(environment={"type": "openai_hosted", "files": files}))
    invoked = driver.once(existing(session))
    driver.api.invocations.create(invoked.id)

    for automation in (made, invoked):
        driver.api.delete(automation.id)

    for table in ("automation_environments", "invocations"):
        assert driver.server.column(f"SELECT id FROM {table}") == []
    assert [turn.status for turn in session.turns()] == ["completed"]


@pytest.mark.parametrize(
    ("expression", "timezone", "param"),
    [
        ("* * * * * *", "UTC", "expression"),
        ("60 * * * *", "UTC", "expression"),
        ("0 0 */40 2 MON#5", "UTC", "expression"),
        ("* * * * *", "localtime", "timezone"),
        ("* * * * *", "../UTC", "timezone"),
    ],
)
def test_a_schedule_that_cannot_be_kept_is_refused(driver, expression, timezone, param):
    with refusal("agents.invalid_schedule", param=param):
        driver.periodic(new_session(), expression, timezone)


def test_a_refused_update_changes_nothing(driver):
    automation = driver.once(new_session())

    with refusal("agents.invalid_schedule", param="timezone"):
        driver.api.update(automation.id, name="Changed", target=new_session("New."), timezone="UTC")

    assert driver.api.retrieve(automation.id) == automation


def test_without_the_feature_the_routes_and_the_tool_name_the_switch(server):
    agents, switch = server.client.beta.agents, "ABX_AGENTS_FEATURES=automations"

    with refusal("agents.not_implemented_locally", status=404, says=switch):
        agents.automations.create(type="once", name="Later", run_at=FAR, target=new_session())
    with refusal("agents.unsupported_tool", param="tools[0].type", says=switch):
        agents.create(model="codex", tools=[{"type": "automations"}])
