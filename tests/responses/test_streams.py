import json
from contextlib import closing
from http.client import HTTPConnection
from itertools import groupby

import openai
import pytest

from tests.responses.traces import is_running, marker, word
from tests.support.model import Fail, Gate, Run, Say, Think
from tests.support.server import eventually

REPLAYED = "stream_replayed_after_turn"
MESSAGE = [
    "output_item.added",
    "content_part.added",
    "output_text.delta",
    "output_text.done",
    "content_part.done",
    "output_item.done",
]


def names(events):
    return [name for name, _ in groupby(e.type.removeprefix("response.") for e in events)]


def until(stream, name):
    return next(event for event in stream if event.type == f"response.{name}")


def test_the_first_delta_comes_while_the_model_is_writing(server, model, cli):
    gate = Gate()
    prompt = model.script(Say("First words, ", gate, "and the last."))

    with server.client.responses.create(model=cli, input=prompt, stream=True) as stream:
        assert until(stream, "output_text.delta").delta.startswith("First")
        gate.open()
        final = until(stream, "completed").response

    assert final.output_text == "First words, and the last."
    assert REPLAYED not in marker(final)["differences"]


# The SDK has no type for a command's item, and warns when it copies one.
@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_the_final_object_of_a_stream_equals_the_retrieved_one(server, responses, model, cli):
    prompt = model.script(Think("Hm."), Say("Looking."), Run("echo x"), Say("Do", "ne."))

    with responses.stream(model="scripted", input=prompt, extra_body={"adapter": cli}) as stream:
        events = list(stream)
        final = stream.get_final_response()

    assert names(events) == [
        *("created", "in_progress", "output_item.added", "reasoning_summary_part.added"),
        *("reasoning_summary_text.delta", "reasoning_summary_text.done"),
        *("reasoning_summary_part.done", "output_item.done"),
        *MESSAGE,
        *("output_item.added", "output_item.done"),
        *MESSAGE,
        "completed",
    ]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    streamed = final.to_dict(warnings=False)
    for message in streamed["output"][1::2]:
        del message["content"][0]["parsed"]  # the SDK's own addition
    assert streamed == server.http.get(f"/v1/responses/{final.id}").json()


def test_a_replay_repeats_the_stream_from_any_event(server, model):
    responses = server.client.responses
    live = list(responses.create(model="codex", input=model.script(Say("a", "b")), stream=True))
    id = live[0].response.id

    replay = list(responses.retrieve(id, stream=True))

    unmarked = {"exclude": {"x_agent_sandbox", "response"}}
    assert [e.model_dump(**unmarked) for e in replay] == [e.model_dump(**unmarked) for e in live]
    assert replay[-1].response.output == live[-1].response.output
    assert REPLAYED in marker(replay[-1].response)["differences"]
    assert list(responses.retrieve(id, stream=True, starting_after=0)) == replay[1:]
    assert list(responses.retrieve(id, stream=True, starting_after=4)) == replay[5:]
    assert list(responses.retrieve(id, stream=True, starting_after=len(live))) == []


def test_a_background_stream_survives_its_client_and_resumes(server, model):
    responses, gate = server.client.responses, Gate()
    prompt = model.script(Say("Before ", gate, "after."))

    with responses.create(model="codex", input=prompt, stream=True, background=True) as stream:
        created, queued = next(stream), next(stream)
        seen = until(stream, "output_text.delta")
    id, number = created.response.id, seen.sequence_number
    with responses.retrieve(id, stream=True, starting_after=number) as stream:
        gate.open()
        rest = list(stream)

    assert (created.response.status, queued.type) == ("queued", "response.queued")
    assert rest[0].sequence_number == number + 1
    assert names(rest) == [*MESSAGE[2:], "completed"]
    assert seen.delta + "".join(e.delta for e in rest if "delta" in e.type) == "Before after."


def test_a_stream_always_ends_with_a_terminal_event(server, model):
    responses, gate = server.client.responses, Gate()

    failed = list(responses.create(model="codex", input=model.script(Fail(401)), stream=True))
    with responses.create(model="codex", input=model.script(gate), stream=True) as stream:
        id = next(stream).response.id
        gate.wait()
        responses.cancel(id)
        *_, cancelled = stream
    gate.open()

    assert names(failed) == ["created", "in_progress", "failed"]
    assert (cancelled.type, cancelled.response.status) == ("response.incomplete", "cancelled")


def test_a_foreground_stream_whose_client_leaves_is_cancelled(responses, model):
    tag = word()
    prompt = model.script(Run(f"sh -c 'sleep 600; true' {tag}"))

    with responses.create(model="scripted", input=prompt, stream=True) as stream:
        id = next(stream).response.id
        eventually(lambda: is_running(tag), "the command to start")

    eventually(lambda: responses.retrieve(id).status == "cancelled", "the cancellation")
    assert not is_running(tag)


def test_a_retry_never_runs_beside_the_attempt_that_timed_out(server, responses, model):
    lock = server.workspace / word()
    prompt = model.script(
        Run(f"flock {lock} sh -c 'trap \"\" TERM; sleep 600'"),
        Run(f"flock -n {lock} echo alone"),
        Say("Done."),
    )
    first = responses.create(model="scripted", input="Remember this.")
    request = {"model": "scripted", "input": prompt, "previous_response_id": first.id}

    with closing(HTTPConnection("127.0.0.1", server.port)) as attempt:  # as a timeout does
        attempt.request(
            "POST", "/v1/responses", json.dumps(request), {"Content-Type": "application/json"}
        )
        eventually(lock.exists, "the command to start")
    retried = responses.create(**request)

    assert retried.output[0].output.strip() == "alone"
    assert "Remember this." in model.requests(prompt)[-1].text


def test_a_retry_with_the_same_key_joins_the_attempt_that_timed_out(responses, model):
    gate = Gate()
    prompt = model.script(gate, Say("Only once."))
    request = {"model": "codex", "input": prompt, "extra_headers": {"Idempotency-Key": word()}}

    with pytest.raises(openai.APITimeoutError):
        responses.create(**request, timeout=0.5)
    gate.open()

    assert responses.create(**request).output_text == "Only once."
    assert len(model.requests(prompt)) == 1
