"""Working with a session in the console, with the real CLIs behind it."""

import re
from base64 import b64encode

from playwright.sync_api import expect

from tests.budgets.spending import budgeted, costing
from tests.console.browser import fill_in, give_token, press, send, start_session, visit
from tests.console.staging import REFUND
from tests.support.mcp import McpServer
from tests.support.model import DEFAULT_ANSWER, Function, Gate, Mcp, Native, Run, Say, Think, Write
from tests.support.sessions import Session, both_clis, message
from tests.vaults.desk import mcp_tool

TOKEN = "a-token-for-the-console-0123456789"


def answers(page):
    return page.locator(".message.assistant")


def outcomes(page):
    return page.locator(".turn > footer")


def opened(page, session):
    visit(page, session.server, f"sessions/{session.id}")
    return session


@both_clis
def test_a_turn_is_watched_live_and_its_artifact_downloaded(page, server, model, cli):
    gate = Gate()
    steps = Think("A plan."), Run("expr 6 + 36; false"), Write("notes.txt", "héllo\n")
    if cli == "qwen-code":
        edit = {"file_path": "/workspace/notes.txt", "old_string": "a\nb\n", "new_string": "a\nc\n"}
        steps += (Native("edit", edit),)
    start_session(page, server, model.script(*steps, Say("**Half**\n", gate, "and whole.")), cli)

    expect(answers(page).locator("strong")).to_have_text("Half")
    expect(page.get_by_role("status")).to_have_text("Running")
    expect(page.locator(".reasoning")).to_have_text("A plan.")
    expect(page.locator(".card.failed summary").first).to_contain_text("expr 6 + 36; falseexit 1")
    expect(page.locator(".card.failed pre").first).to_contain_text("42")
    changed = ["+héllo", "-b", "+c"] if cli == "qwen-code" else ["+héllo"]
    expect(page.locator(".added, .removed")).to_have_text(changed)

    gate.open()
    expect(answers(page)).to_have_text("Half and whole.")
    press(page, "notes.txt")
    expect(page.get_by_label("Preview")).to_contain_text("héllo")
    with page.expect_download() as download:
        press(page, "Download")

    assert download.value.suggested_filename == "notes.txt"
    assert download.value.path().read_text() == "héllo\n"


def test_a_queued_message_shows_and_a_cancel_says_that_it_starts(page, server, model):
    start_session(page, server, model.script(Run("while true; do seq 40; sleep 0.2; done")))
    output = page.locator(".card pre")
    expect(output).to_contain_text("40")

    send(page, "Go on")
    expect(page.locator(".pending")).to_contain_text("Go onQueued.")
    press(page, "Cancel, and start the next")

    expect(outcomes(page)).to_contain_text(["Cancelled", "Completed"])
    expect(answers(page)).to_have_text(DEFAULT_ANSWER)
    expect(page.locator(".pending")).to_have_count(0)
    expect(page.get_by_label("Message")).to_be_focused()
    expect(page.get_by_label("Message")).to_be_empty()
    assert output.evaluate("o => o.scrollTop > 0 && o.scrollHeight - o.scrollTop < 300")


def test_a_cancel_warns_of_a_queued_turn_though_its_message_cannot_be_read(page, server, model):
    session = Session(server)
    session.send(model.script(gate := Gate()), "Go on")
    page.route("**/inputs?*", lambda route: route.abort())

    opened(page, session)

    expect(page.get_by_role("button", name="Cancel")).to_have_text("Cancel, and start the next")
    session.api.delete(session.id), gate.open()


def test_markdown_too_deep_to_draw_is_shown_as_text(page, full_server):
    text = ">" * 20_000 + " deep"
    file = {"type": "inline", "path": "/workspace/a.md", "data": b64encode(text.encode()).decode()}
    session = Session(full_server, environment={"type": "openai_hosted", "files": [file]})

    visit(page, full_server, f"sessions/{session.id}/files")
    page.get_by_text("a.md").click()

    expect(page.get_by_label("Preview")).to_contain_text(text)


def test_a_call_is_answered_a_call_approved_a_turn_steered_and_a_file_attached(
    page, full_server, model
):
    with McpServer() as mcp:
        tools = [REFUND, mcp_tool(mcp.url, require_approval="always")]
        session = opened(page, Session(full_server, agent={"tools": tools}))
        steps = (
            Function("refund"),
            Mcp("desk", "echo", {"text": "hi"}),
            (gate := Gate()),
            Say("Done."),
        )
        send(page, prompt := model.script(*steps))

        expect(page.get_by_role("status")).to_have_text("Needs a result")
        page.get_by_label("Result").fill("Refunded 12 euros.")
        press(page, "Send result")
        expect(page.get_by_role("status")).to_have_text("Needs approval")
        assert mcp.calls == []
        press(page, "Approve")
        gate.wait()
        with page.expect_file_chooser() as chooser:
            press(page, "Attach a file")
        chooser.value.set_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"Hello"})
        press(page, "Steer")
        expect(page.locator(".pending")).to_contain_text("[Attached file: a.txt]Not taken up yet")
        gate.open()

        expect(outcomes(page)).to_contain_text("Completed")
        expect(page.locator(".turns .user").last).to_have_text("[Attached file: a.txt]")
        assert "Refunded 12 euros." in model.requests(prompt)[1].result
        assert (len(mcp.calls), len(session.turns())) == (1, 1)


def test_a_spent_budget_is_raised(page, full_server, model):
    session = opened(page, budgeted(full_server, 1))
    send(page, model.script(costing(2), Say("Spent.")))

    press(page, "Raise the limit")
    fill_in(page, limit="50")

    expect(page.get_by_role("status")).to_have_text("Idle")
    expect(page.locator("main :focus")).to_have_count(1)
    assert session.get().spend_control.limit == 50


def test_a_stream_cut_in_mid_event_resumes_with_no_gap_or_repeat(page, server, model):
    session = Session(server)
    session.send(model.script(Say("one\n", "two\n", gate := Gate(), "three\n")))
    session.until("turn.content_part.added")
    after = server.http.get(f"{session.path}/position").json()["replay_after"]
    with server.http.stream("GET", f"{session.path}/events?after={after}") as stream:
        received = ""
        for text in stream.iter_text():
            if "two" in (received := received + text):
                break
    cut = received[: received.index("two")]
    page.route(f"**/events?after={after}", lambda route: route.fulfill(body=cut), times=1)

    opened(page, session)

    # Before the end, since the finished item would paper over a fault in the deltas.
    expect(answers(page)).to_have_text("one two")
    gate.open()
    expect(answers(page)).to_have_text("one two three")
    expect(outcomes(page)).to_have_count(1)


def test_a_draft_outlasts_a_reload_and_is_sent_once_though_its_answer_is_lost(page, server):
    session = opened(page, Session(server))
    page.get_by_label("Message").fill("Only once")
    page.reload()
    page.route("**/events", lambda route: (route.fetch(), route.abort()), times=1)

    press(page, "Send")
    expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
    press(page, "Send")

    expect(page.get_by_label("Message")).to_be_empty()
    assert session.events() and session.dialogue() == ["Only once", DEFAULT_ANSWER]


def test_a_long_session_opens_at_its_end_and_is_read_backwards(page, server):
    session = Session(server)
    session.send(
        message("") | {"input": [{"role": "user", "content": f"No. {n}"} for n in range(70)]}
    )
    session.send(
        message("") | {"input": [{"role": "user", "content": f"Nr. {n}"} for n in range(70)]}
    )
    session.events()
    opened(page, session)

    expect(answers(page).last).to_be_in_viewport()
    expect(page.locator(".message")).to_have_count(100)
    press(page, "Show earlier")

    expect(page.locator(".message")).to_have_count(142)
    expect(page.get_by_text("No. 42")).to_be_in_viewport()
    expect(outcomes(page)).to_have_count(2)


def test_the_token_is_asked_for_and_the_page_outlives_a_restart(page, serve, model):
    server = serve(ABX_SERVER_TOKEN=TOKEN)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(server.url)
    give_token(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("The server refused that token.")
    give_token(page, TOKEN)
    expect(page.locator(".code")).to_contain_text('os.environ["ABX_SERVER_TOKEN"]')
    start_session(page, server, model.script(Say("First.")))
    expect(outcomes(page)).to_contain_text("Completed")

    server.stop()
    expect(page.locator(".detail").get_by_role("alert")).to_contain_text("Reconnecting")
    server.start()
    send(page, model.script(Say("Second.")))

    expect(answers(page)).to_have_text(["First.", "Second."])
    expect(page.get_by_role("alert")).to_have_count(0)
    assert not [url for url in urls if TOKEN in url]
    page.get_by_label("Message").fill("Not for whoever comes next")
    press(page, "Forget token")
    give_token(page, TOKEN)
    expect(answers(page)).to_have_count(2)
    assert page.get_by_label("Message").input_value() == ""


def test_a_running_session_that_is_deleted_elsewhere_says_so(page, server, model):
    session = opened(page, Session(server))
    session.send(model.script(gate := Gate()))
    expect(page.get_by_role("status")).to_have_text("Running")

    session.api.delete(session.id)

    expect(page.get_by_role("alert")).to_have_text(re.compile("deleted. No such session."))
    expect(page.get_by_role("status")).to_have_text("Deleted")
    expect(page.locator(".detail").get_by_text("Running")).to_have_count(0)
    gate.open()
