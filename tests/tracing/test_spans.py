import time
from pathlib import Path

import pytest

from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.tracing import exporter_names
from tests.automations.driver import new_session
from tests.budgets.spending import budgeted
from tests.support.mcp import McpServer
from tests.support.model import Fail, Function, Gate, Mcp, NoUsage, Run, Say, Spawn, Tokens
from tests.support.receiver import Receiver
from tests.support.server import EVERYTHING, MODEL_KEY, eventually
from tests.support.sessions import CANCEL, Session, both_clis
from tests.tracing.collector import KEY, Caller, Collector

LOOKUP = {"type": "function", "name": "lookup", "parameters": {"type": "object"}}
ENDPOINT = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318"}


@pytest.fixture(scope="module")
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture(scope="module")
def traced(collector, serve_module):
    features = {"ABX_AGENTS_FEATURES": "all,-steering"}
    return serve_module(**EVERYTHING | features, **collector.env, OTEL_SERVICE_NAME="agents")


def tokens(span):
    kinds = ("input", "cache_read.input", "output")
    return tuple(span.attributes.get(f"gen_ai.usage.{kind}_tokens") for kind in kinds)


@both_clis
def test_a_turn_its_model_calls_and_its_tools_are_in_the_callers_trace(
    traced, collector, model, cli
):
    caller = Caller()
    prompt = model.script(
        Tokens(input=500, output=7, cached=200),
        Run("sleep 0.2; env; echo private-output; exit 3"),
        Mcp("desk", "echo", {"text": "private-argument"}),
        Function("lookup"),
        Say("private-answer"),
        text="private-prompt",
    )
    with McpServer() as mcp:
        transport = {"type": "http", "server_url": mcp.url}
        tools = [LOOKUP, {"type": "mcp", "server_label": "desk", "transport": transport}]
        session = Session(traced, cli, agent={"tools": tools})
        session.ask(
            prompt,
            tool_handlers={"lookup": lambda _: "private-result"},
            extra_headers=caller.headers | {"tracestate": "vendor=1"},
        )

    [turn] = collector.turns(session.id)
    assert (turn.name, turn.trace, turn.parent) == (f"invoke_agent {cli}", caller.trace, caller.id)
    assert (turn.state, turn.failed, tokens(turn)) == ("vendor=1", False, (800, 200, 37))
    assert turn.attributes["agent_sandbox.turn.id"] == session.turns()[0].id
    assert turn.resource["service.name"] == "agents"

    spans = collector.below(turn, 7)
    chats = [span for span in spans if span.attributes["gen_ai.operation.name"] == "chat"]
    assert {span.name for span in chats} == {f"chat {model.requests(prompt)[0].body['model']}"}
    assert [tokens(span) for span in chats] == [(500, 200, 7), *[(100, 0, 10)] * 3]
    shell, *others = (span for span in spans if span not in chats)
    assert [span.name for span in others] == ["execute_tool desk.echo", "execute_tool lookup"]
    assert [span.name for span in spans if span.failed] == ["execute_tool shell"]
    assert shell.attributes["process.exit.code"] == 3
    assert turn.start < shell.start < shell.end - 0.05 < turn.end

    exported = b"".join(collector.bodies).decode("latin-1")
    assert "private-" not in exported and MODEL_KEY not in exported
    assert collector.keys == {KEY}
    variables = model.requests(prompt)[1].result
    assert "HOME=" in variables and "OTEL_" not in variables


def test_a_sub_agents_calls_are_below_the_turn(traced, collector, model):
    task = model.script(Run("true"), Say("Done."))
    session = Session(traced, input=model.script(Spawn(task), Say("Done.")))

    [turn] = collector.turns(session.id)
    spans = {span.name: span for span in collector.below(turn, 8)}
    [subagent] = session.api.subagents.list(session.id)
    assert "execute_tool subagent.create" in spans
    assert spans["execute_tool shell"].attributes["gen_ai.agent.id"] == subagent.id


def test_a_response_is_in_the_callers_trace(traced, collector):
    caller = Caller()

    traced.client.responses.create(model="codex", input="Hello", extra_headers=caller.headers)

    [turn] = eventually(lambda: [span for span in collector.spans if span.parent == caller.id])
    assert len(collector.below(turn, 1)) == 1


def test_a_failure_shows_its_code_and_not_its_message(traced, collector, model):
    session = Session(traced, input=model.script(Fail(401, "private-message")))

    [turn] = collector.turns(session.id)
    for span in (turn, *collector.below(turn, 1)):
        assert (span.failed, span.attributes["error.type"]) == (True, "authentication_error")
    assert b"private-" not in b"".join(collector.bodies)


def test_a_cancel_ends_the_span_of_a_tool_and_fails_no_turn(traced, collector, model):
    session = Session(traced, agent={"tools": [LOOKUP]}, input=model.script(Function("lookup")))
    session.until("requires_action")

    session.send(CANCEL)

    [turn] = collector.turns(session.id)
    assert (turn.failed, turn.attributes["agent_sandbox.turn.status"]) == (False, "cancelled")
    assert collector.below(turn, 2)[1].attributes["error.type"] == "incomplete"


def test_a_metered_call_shows_reported_tokens_and_never_an_estimate(traced, collector, model):
    prompt = model.script(Tokens(input=321), Run("true"), NoUsage(), Say("Done."))
    session = budgeted(traced, 1000, input=prompt)

    first, _, second = collector.below(*collector.turns(session.id), 3)
    assert (tokens(first), tokens(second)) == ((321, 0, 10), (None, None, None))


def test_each_turn_follows_its_own_inputs_header(traced, collector):
    session, unsampled, sampled = Session(traced), Caller(flags="00"), Caller()

    session.send("One", extra_headers=unsampled.headers)
    session.send("Two", extra_headers={"traceparent": "00-nonsense"})
    session.send("Three", extra_headers=sampled.headers | {"tracestate": "private-nonsense"})
    session.send("Four")

    turns = collector.turns(session.id, 3)
    assert [turn.parent for turn in turns] == ["", sampled.id, ""]
    assert len({turn.trace for turn in turns}) == 3
    assert all(len(collector.below(turn, 1)) == 1 for turn in turns)
    assert unsampled.trace not in {span.trace for span in collector.spans}
    assert "nonsense" not in traced.log


def test_an_automations_turn_is_not_in_the_trace_that_scheduled_it(traced, collector):
    automations = traced.client.beta.agents.automations
    automation = automations.create(
        type="once",
        name="Soon",
        run_at=int(time.time()) + 2,
        target=new_session(),
        extra_headers=Caller().headers,
    )

    [invocation] = eventually(lambda: automations.invocations.list(automation.id).data)
    assert collector.turns(invocation.session_id)[0].parent == ""


def test_the_next_server_ends_and_runs_turns_in_their_callers_traces(serve, collector, model):
    server, gate, first, second = serve(**collector.env), Gate(), Caller(), Caller()
    session = Session(server)
    session.send(model.script(Run("true"), gate), extra_headers=first.headers)
    session.send("Queued", extra_headers=second.headers)
    gate.wait()
    eventually(lambda: len(collector.of(session.id)) == 2, "the spans so far")

    server.kill()
    gate.open()
    server.configure(OTEL_BSP_SCHEDULE_DELAY=600_000)  # so only the stop sends them
    server.start()
    session.turns()
    server.stop()

    cut_off, queued = collector.turns(session.id, 2)
    assert (cut_off.parent, cut_off.failed, len(collector.below(cut_off, 2))) == (first.id, True, 2)
    assert (queued.parent, queued.failed, len(collector.below(queued, 1))) == (second.id, False, 1)
    assert queued.resource["service.name"] == "agent-sandbox-server"


def test_a_silent_collector_holds_up_no_turn_and_no_stop(serve):
    with Receiver() as silent:
        silent.awake.clear()
        server = serve(
            OTEL_EXPORTER_OTLP_ENDPOINT=silent.origin,
            OTEL_EXPORTER_OTLP_TIMEOUT=600,
            OTEL_EXPORTER_OTLP_HEADERS=f"malformed {KEY}",
            OTEL_BSP_SCHEDULE_DELAY=50,
        )
        session = Session(server)
        session.ask("One")
        eventually(lambda: silent.posts, "an export")

        assert session.ask("Two")
        server.process.terminate()
        assert server.process.wait(20) == 0  # the SDK alone would wait for 30
    assert "Header format invalid" in server.log and KEY not in server.log


def test_the_sdk_is_loaded_only_for_traces(server, traced):
    def has_protobuf(each):
        return "/_upb/" in Path(f"/proc/{each.process.pid}/maps").read_text()

    assert (has_protobuf(server), has_protobuf(traced)) == (False, True)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "opentelemetry-exporter-otlp-proto-grpc"),
        ({"ABX_AGENTS_PASSTHROUGH_ENV": "OTEL_EXPORTER_OTLP_HEADERS"}, "Take it off the list"),
    ],
)
def test_a_bad_setting_stops_the_start(serve, collector, variables, cause):
    result = serve(start=False, **collector.env, **variables).run("serve", "--port", 0)

    assert result.returncode == 1 and cause in result.stderr


def test_the_usual_variables_choose_the_exporter():
    assert exporter_names(ENDPOINT) == ["otlp_proto_http"]
    assert exporter_names({"OTEL_TRACES_EXPORTER": "otlp, console"})[0] == "console"
    assert exporter_names({"OTEL_SERVICE_NAME": "agents"}) == []
    assert exporter_names(ENDPOINT | {"OTEL_TRACES_EXPORTER": "none"}) == []
    assert exporter_names(ENDPOINT | {"OTEL_SDK_DISABLED": "True"}) == []
    with pytest.raises(ConfigError, match="http/protobuf or grpc"):
        exporter_names(ENDPOINT | {"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/json"})
