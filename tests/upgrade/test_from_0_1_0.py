"""State that release 0.1.0 left when it was killed opens whole at another path, and goes on."""

from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import openai
import pytest

from tests.adapters.agents import of_type
from tests.responses.traces import LOOKUP, rebuilt
from tests.support.loopback import JsonHandler, Loopback
from tests.support.model import Run, Say, Write
from tests.support.receiver import Receiver
from tests.support.sessions import Session, both_clis
from tests.upgrade import released
from tests.vaults.desk import mcp_tool
from tests.workspaces.calls import hosted


class OldSession(Session):
    def __init__(self, server, id):
        self.server, self.id = server, id
        self.api = server.client.beta.agents.sessions


@pytest.fixture(scope="module")
def old(serve_module):
    """The answers are compared here, before any test can change them."""
    server = serve_module(start=False)
    record = released.unpack(server)
    changed = released.changed_answers(server.start(), record)
    with Receiver() as receiver:
        server.client.webhooks.update(record["webhook"]["id"], url=receiver.url)
        yield SimpleNamespace(server=server, receiver=receiver, changed=changed, **record)
        server.stop()


def remembers(model, prompt, made):
    return all(text in model.requests(prompt)[0].text for text in made["history"])


def test_every_answer_is_as_it_was(old):
    assert len(old.answers) > 80
    assert old.changed == []


def test_every_event_is_as_it_was(old):
    for id, recorded in old.events.items():
        with closing(released.events(old.server, id)) as events:
            assert list(released.changes(recorded, list(islice(events, len(recorded))), id)) == []


@both_clis
def test_a_session_goes_on_in_the_workspace_that_the_server_made(old, model, cli):
    made = old.finished[cli]["made"]
    session = OldSession(old.server, made["id"])
    look = Run("cat outputs/note.txt; pwd; tail -1 /agent/skills/tides/SKILL.md")
    prompt = model.script(look, Write("new.txt", "x\n"), Say("Yes."))

    assert session.ask(prompt) == "Yes."

    assert remembers(model, prompt, made)
    output = of_type(session, "command_execution")[-1].output
    assert output.splitlines() == ["a note", "/workspace", "Follow these steps."]
    assert session.api.artifacts.list(session.id).data[0].path == "/workspace/new.txt"


@both_clis
def test_a_session_goes_on_in_a_bound_workspace(old, model, cli):
    made = old.finished[cli]["bound"]
    prompt = model.script(Run("pwd"), Say("Yes."))

    assert OldSession(old.server, made["id"]).ask(prompt) == "Yes."

    assert remembers(model, prompt, made)
    assert str(released.BOUND_WORKSPACE.resolve()) in model.requests(prompt)[-1].result


@both_clis
def test_a_waiting_turn_takes_its_result_and_the_queued_input_follows(old, model, cli):
    made = old.waiting[cli]
    session = OldSession(old.server, made["id"])
    [call] = session.get().required_actions
    output = model.script(Say("Found it."))
    result = {"turn_id": call.turn_id, "call_id": call.call_id, "success": True, "output": output}

    session.send({"type": "agent.session.input.tool_result", **result})

    assert [turn.status for turn in session.turns()] == ["completed", "completed"]
    assert session.dialogue()[-3:-1] == ["Found it.", made["queued"]]
    assert remembers(model, output, made)
    assert remembers(model, made["queued"], made)


@both_clis
def test_a_turn_that_was_cut_off_has_failed_and_keeps_its_half_answer(old, model, cli):
    made = old.cut[cli]
    session, prompt = OldSession(old.server, made["id"]), model.script(Say("Yes."))

    assert [turn.status for turn in session.turns()] == ["completed", "failed"]
    half = session.items()[-1]
    assert (half.status, half.content[0].text) == ("incomplete", "Half an ")
    assert session.ask(prompt) == "Yes."
    assert remembers(model, prompt, made)


@both_clis
def test_a_chain_of_responses_goes_on_in_its_own_thread(old, model, cli):
    made, prompt = old.responses[cli]["chain"], model.script(Say("Yes."))

    response = old.server.client.responses.create(
        model=cli, input=prompt, previous_response_id=made["id"]
    )

    assert (response.output_text, rebuilt(response)) == ("Yes.", False)
    assert remembers(model, prompt, made)


@both_clis
def test_a_waiting_response_takes_its_function_output(old, model, cli):
    made, output = old.responses[cli]["waiting"], model.script(Say("Found it."))
    result = {"type": "function_call_output", "call_id": made["call_id"], "output": output}

    response = old.server.client.responses.create(
        model=cli, input=[result], tools=[LOOKUP], previous_response_id=made["id"]
    )

    assert (response.output_text, rebuilt(response)) == ("Found it.", False)
    assert remembers(model, output, made)


def test_idempotency_keys_still_name_what_they_made(old):
    for request in old.keyed.values():
        replay = old.server.http.post(
            request["path"], json=request["body"], headers=request["headers"]
        )
        assert replay.is_success, replay.text
        assert (replay.json()["id"] if replay.content else None) == request["id"]

    assert len(OldSession(old.server, old.keyed["session"]["id"]).turns()) == 2


def test_a_saved_agent_template_and_upload_make_a_session_that_the_webhook_announces(old, model):
    environment = hosted(environment_template_id=old.saved["template"])
    session = Session(old.server, agent_id=old.saved["agent"], environment=environment)
    prompt = model.script(Run('cat inline.txt upload.txt; echo "$WORD"'))

    session.ask(prompt)

    assert "Keep to the saved rules." in model.requests(prompt)[0].instructions
    assert "inlineuploadedkept" in model.requests(prompt)[-1].result
    [post] = old.receiver.wait(session.id)
    webhooks = openai.OpenAI(api_key="unused").webhooks
    event = webhooks.unwrap(post.body, post.headers, secret=old.webhook["signing_secret"])
    assert event.data.id == session.id


def test_a_credential_is_still_sent_to_its_server(old):
    bearers = set()

    class Desk(JsonHandler):
        def do_POST(self):
            self.read_json()
            bearers.add(self.headers["Authorization"])
            self.send_json(403)

    with Loopback(Desk, released.MCP_PORT) as desk:
        agent = {"tools": [mcp_tool(f"{desk.origin}/mcp")]}
        Session(old.server, agent=agent, vault_ids=[old.saved["vault"]], input="Hello.").turns()

    assert bearers == {f"Bearer {old.saved['token']}"}
