"""Every kind of item, and every view of a session, in Chromium and in Firefox."""

import pytest
from playwright.sync_api import expect

from agent_sandbox.server.document import followed, source_document
from tests.console.browser import press, visit
from tests.console.firefox import ENTER, firefox
from tests.console.staging import PATCH, REFUND, SLUG
from tests.support.mcp import McpServer
from tests.support.model import DEFAULT_ANSWER, Function, Mcp, Run, Say, Search, Spawn, Think, Write
from tests.support.sessions import Session
from tests.vaults.desk import mcp_tool

MARKUP = "See <img src=x><b>bold & plain"
ANSWER = f"""## Findings

{MARKUP}

| Name | Size |
|---|--:|
| **one** | 1 |

![a chart](http://pictures.invalid/a.png) [odd](javascript:void) [docs](https://docs.invalid/)

```html
<b>code</b>
```
"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle r="30"/></svg>\n'
# A selector, and a text that one of its elements has.
CONVERSATION = (
    (".message.user", MARKUP),
    (".reasoning", MARKUP),
    (".card summary", "Searchedslug rules"),
    (".card .ansi-red", "100%"),
    (".card.failed summary", "exit 3"),
    (".card summary", "Createdslug.py+4"),
    (".diff .removed[data-number='4']", "title.lower())"),
    (".diff .added[data-number='4']", 'strip("-")'),
    (".card summary", 'Calleddesk.echo {"text":"hi"}'),
    (".card summary", 'Calledrefund {"order":7}'),
    (".card summary", "ResultRefunded."),
    (".card summary", "Started a sub-agentCount the files"),
    (".card summary", "Waited for sub-agents"),
    (".assistant h2", "Findings"),
    (".assistant p", MARKUP),
    (".assistant td strong", "one"),
    (".assistant .code", "<b>code</b>"),
    (".artifacts a", "<b>.md"),
)
TABS = {
    "Timeline": (".waterfall", "desk.echo"),
    "Files": (".names button", "slug.py"),
    "Artifacts": (".names button", "dot.svg"),
    "Sub-agents": (".subagent .output", "from-child"),
    "Events": (".events summary", "agent.session.turn.completed"),
    "Details": (".facts", "mcp · desk"),
}


def everything(server, model, mcp):
    steps = (
        *(Think(MARKUP), Search("slug rules"), Run(r"printf '1%%\r50%%\r\033[31m100%%\n'; exit 3")),
        *(
            Write("slug.py", SLUG),
            Run(PATCH),
            Write("outputs/<b>.md", ANSWER),
            Write("outputs/dot.svg", SVG),
        ),
        *(Mcp("desk", "echo", {"text": "hi"}), Function("refund", {"order": 7})),
        Spawn(model.script(Run("echo from-child"), Say("Three."), text="Count the files")),
        Say(ANSWER),
    )
    tools = [REFUND, mcp_tool(mcp.url), {"type": "web_search"}]
    session = Session(server, agent={"tools": tools})
    session.ask(model.script(*steps, text=MARKUP), tool_handlers={"refund": lambda _: "Refunded."})
    return session


@pytest.fixture(scope="module")
def session(full_server, model):
    with McpServer() as mcp:
        yield everything(full_server, model, mcp)


def test_each_item_and_tab_is_drawn_and_markup_stays_text(page, session):
    visit(page, session.server, f"sessions/{session.id}")

    for selector, text in CONVERSATION:
        expect(page.locator(selector, has_text=text).first).to_be_visible()
    expect(page.locator(".card.failed pre")).to_have_text("100%")
    expect(page.locator("main :is(img, b)")).to_have_count(0)
    expect(page.locator(".assistant a[href]")).to_have_text(["[image: a chart]", "docs"])

    press(page, "outputs/<b>.md")
    expect(page.get_by_label("Preview").locator("h2")).to_have_text("Findings")
    page.get_by_role("button", name="dot.svg").click()
    expect(page.get_by_label("Preview").locator("img")).to_have_js_property("naturalWidth", 40)
    for tab, (selector, text) in TABS.items():
        press(page.locator(".tabs"), tab)
        expect(page.locator(selector, has_text=text).first).to_be_visible()


def test_no_type_of_item_in_the_spec_lacks_a_view(page, session):
    """The scripted model cannot name a sub-agent, so the calls to one are made of the wait."""
    document = source_document()
    kinds = (
        followed(each, document) for each in document["components"]["schemas"]["Item"]["oneOf"]
    )
    fields = [kind["properties"]["type"] for kind in kinds]
    types = {type for field in fields for type in field.get("enum") or [field["const"]]}
    listed = session.server.http.get(f"{session.path}/items?limit=100").json()
    wait = next(item for item in listed["data"] if item["type"] == "wait_for_subagents_call")
    missing = types - {item["type"] for item in listed["data"]}
    assert all("subagent" in type for type in missing)
    listed["data"] += [wait | {"id": type, "type": type} for type in missing]
    page.route("**/items?*", lambda route: route.fulfill(json=listed))

    visit(page, session.server, f"sessions/{session.id}")

    expect(page.locator("summary > span", has_text="a sub-agent")).to_have_count(len(missing) + 1)
    expect(page.locator("summary > span", has_text="_")).to_have_count(0)


def test_no_view_is_wider_than_a_phone(page, session):
    page.set_viewport_size({"width": 360, "height": 640})
    page.emulate_media(color_scheme="dark")
    visit(page, session.server, f"sessions/{session.id}")
    overflows = "pane => pane.scrollWidth > pane.clientWidth"

    expect(page.get_by_role("button", name="Send")).to_be_in_viewport(ratio=1)
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 28)")
    assert not page.locator(".transcript").evaluate(overflows)
    for tab, (selector, text) in TABS.items():
        press(page.locator(".tabs"), tab)
        expect(page.locator(selector, has_text=text).first).to_be_visible()
        assert not page.locator(".body, .events").evaluate(overflows), tab
    press(page, "Back to the list")
    expect(page.get_by_label("Search sessions")).to_be_in_viewport(ratio=1)


def test_firefox_draws_them_too_and_follows_a_turn(session, tmp_path):
    with firefox(tmp_path) as tab:
        tab.goto(f"{session.server.url}/console#/sessions/{session.id}")
        for selector, text in CONVERSATION:
            tab.find(selector, text)
        for name, (selector, text) in TABS.items():
            tab.click(".tabs a", name)
            tab.find(selector, text)
        tab.click(".tabs a", "Conversation")
        tab.find(".composer")
        tab.type(f"mGo on{ENTER}")
        tab.find(".assistant", DEFAULT_ANSWER)
        tab.click(".rail a", "Overview")
        tab.find(".facts", "Isolation")

    assert session.dialogue()[-2:] == ["Go on", DEFAULT_ANSWER]
    assert tab.errors == []
