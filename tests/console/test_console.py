"""The console in a browser, with the real CLIs behind it."""

import re

from playwright.sync_api import expect

from tests.console.browser import give_token, send, start_session
from tests.support.model import DEFAULT_ANSWER, Fail, Gate, Run, Say, Think, Write
from tests.support.sessions import Session, both_clis

TOKEN = "a-token-for-the-console-0123456789"


def answers(page):
    return page.locator(".message.assistant")


def outcomes(page):
    return page.locator(".turn > footer .status")


@both_clis
def test_a_turn_is_watched_live_and_its_artifact_downloaded(page, server, model, cli):
    gate = Gate()
    steps = Think("A plan."), Run("expr 6 + 36; false"), Write("notes.txt", "héllo\n")
    start_session(page, server, model.script(*steps, Say("Half\n", gate, "and whole.")), cli)

    expect(answers(page)).to_have_text("Half")
    expect(page.get_by_role("heading", level=1)).to_have_text(cli)
    expect(page.get_by_role("status")).to_have_text("Working")
    expect(page.locator(".reasoning")).to_have_text("A plan.")
    expect(page.locator(".card.failed summary")).to_have_text("$expr 6 + 36; falseexit 1")
    expect(page.locator(".card.failed pre")).to_contain_text("42")
    expect(page.locator(".changes code")).to_have_text("notes.txt")
    expect(page.locator(".changes .added")).to_have_text("+héllo")

    gate.open()
    with page.expect_download() as download:
        page.get_by_title("Download").click()

    expect(answers(page)).to_have_text("Half and whole.")
    assert download.value.suggested_filename == "notes.txt"
    assert download.value.path().read_text() == "héllo\n"


def test_a_running_command_is_cancelled_and_a_follow_up_runs(page, server, model):
    ticking = Run("while true; do echo tick; sleep 0.2; done")
    start_session(page, server, model.script(ticking))
    expect(page.locator(".card.in_progress pre")).to_contain_text("tick")

    page.get_by_role("button", name="Cancel turn").click()
    expect(outcomes(page)).to_contain_text("Cancelled")
    send(page, "Go on")

    expect(outcomes(page)).to_contain_text(["Cancelled", "Completed"])
    expect(answers(page)).to_have_text(DEFAULT_ANSWER)
    expect(page.get_by_role("button", name="Cancel turn")).to_be_hidden()
    expect(page.get_by_label("Message")).to_be_empty()


def test_the_chosen_model_reaches_the_cli_and_its_failure_is_shown(page, server, model):
    prompt = model.script(Fail(400, "That model is retired."))
    page.goto(f"{server.url}/console")
    page.get_by_label("CLI").select_option("codex")
    page.get_by_label("Model").fill("an-old-model")
    send(page, prompt)

    expect(page.get_by_role("alert")).to_contain_text("That model is retired.")
    expect(outcomes(page)).to_contain_text("Failed · invalid_request")
    assert model.requests(prompt)[0].model == "an-old-model"


def test_markup_from_the_user_and_the_agent_stays_text(page, server, model):
    markup = "See <img src=x><b>bold &amp; plain"
    steps = Think(markup), Run(f"echo '{markup}'"), Write("<b>.txt", f"{markup}\n"), Say(markup)
    start_session(page, server, model.script(*steps, text=markup))

    expect(page.get_by_title("Download")).to_contain_text("<b>.txt")
    for place in (
        ".user",
        ".reasoning",
        "summary",
        "pre.live",
        ".diff",
        ".assistant",
        "nav strong",
    ):
        expect(page.locator(place).first).to_contain_text(markup)
    expect(page.locator("main :is(img, b), #sessions :is(img, b)")).to_have_count(0)


def test_a_stream_cut_in_mid_event_resumes_with_no_gap_or_repeat(page, server, model):
    session = Session(server)
    gate = Gate()
    session.send(model.script(Say("one\n", "two\n", gate, "three\n")))
    with server.http.stream("GET", f"{session.path}/events?after=0") as stream:
        received = ""
        for text in stream.iter_text():
            if "two" in (received := received + text):
                break
    cut = received[: received.index("two")]
    page.route("**/events?after=0", lambda route: route.fulfill(body=cut), times=1)

    page.goto(f"{server.url}/console#{session.id}")

    # Before the end, since the finished item would paper over a fault in the deltas.
    expect(answers(page)).to_have_text("one two")
    gate.open()
    expect(answers(page)).to_have_text("one two three")
    expect(outcomes(page)).to_have_count(1)


def test_a_message_whose_answer_was_lost_is_sent_once(page, server):
    session = Session(server)
    page.goto(f"{server.url}/console#{session.id}")
    page.route("**/events", lambda route: (route.fetch(), route.abort()), times=1)

    send(page, "Only once")
    expect(page.get_by_role("alert")).to_have_text("The server cannot be reached.")
    page.get_by_role("button", name="Send").click()

    expect(page.get_by_label("Message")).to_be_empty()
    assert session.events() and session.dialogue() == ["Only once", DEFAULT_ANSWER]


def test_the_token_is_asked_for_and_the_page_outlives_a_restart(page, serve, model):
    server = serve(ABX_SERVER_TOKEN=TOKEN)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{server.url}/console")
    give_token(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("The server refused that token.")
    give_token(page, TOKEN)
    expect(page.get_by_role("button", name="Forget token")).to_be_visible()
    start_session(page, server, model.script(Write("a.txt", "a\n"), Say("First.")))
    with page.expect_download():
        page.get_by_title("Download").click()

    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("Reconnecting")
    server.start()
    send(page, model.script(Say("Second.")))

    expect(answers(page)).to_have_text(["First.", "Second."])
    expect(page.get_by_role("alert")).to_have_count(0)
    assert not [url for url in urls if TOKEN in url]
    page.get_by_role("button", name="Forget token").click()
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_session_that_is_deleted_says_so(page, server):
    session = Session(server)
    page.goto(f"{server.url}/console#{session.id}")
    expect(page.get_by_role("status")).to_have_text("Idle")

    session.api.delete(session.id)

    expect(page.get_by_role("alert")).to_have_text("No such session.")


def test_an_older_session_is_found_and_read_in_a_narrow_dark_window(page, server, model):
    oldest = Session(server)
    oldest.ask(model.script(Run(f"echo {'wide' * 99}"), Say("long" * 99), text="The oldest"))
    for _ in range(20):
        Session(server)
    page.set_viewport_size({"width": 360, "height": 640})
    page.emulate_media(color_scheme="dark")
    page.goto(f"{server.url}/console")

    page.get_by_role("button", name="Sessions").click()
    expect(page.locator("#sessions a")).to_have_count(20)
    page.get_by_role("button", name="Show older").click()
    page.get_by_role("link", name=re.compile("^The oldest")).click()

    expect(answers(page)).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Send")).to_be_in_viewport(ratio=1)
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 28)")
