from tests.responses.traces import await_gone, files_holding, rebuilt, refused, word
from tests.support.model import Gate, Say
from tests.support.server import eventually

GONE = 404, "resource_not_found"


def test_an_unstored_response_leaves_nothing(server, responses, model, cli):
    said, answered, gate = word(), word(), Gate()
    prompt = model.script(Say(answered, gate), text=said)

    with responses.create(model=cli, input=prompt, store=False, stream=True) as stream:
        id = next(stream).response.id
        gate.wait()
        assert files_holding(server, said)
        gate.open()
        *_, completed = stream

    assert completed.response.output_text == answered
    with refused(*GONE):
        responses.retrieve(id)
    with refused(*GONE, "previous_response_id"):
        responses.create(model=cli, input="More.", previous_response_id=id)
    await_gone(server, said)
    await_gone(server, answered)


def test_an_unstored_response_leaves_a_stored_chain_as_it_was(server, responses, model):
    kept, private = word(), word()
    first = responses.create(model="codex", input=kept)
    aside, after = model.script(Say("ok"), text=private), model.script(Say("ok"))

    responses.create(model="codex", input=aside, previous_response_id=first.id, store=False)
    second = responses.create(model="codex", input=after, previous_response_id=first.id)

    assert kept in model.requests(aside)[0].text
    assert (private in model.requests(after)[0].text, rebuilt(second)) == (False, False)
    await_gone(server, private)


def test_the_key_of_an_unstored_response_goes_with_it(responses):
    key = {"Idempotency-Key": word()}

    first, second = (
        responses.create(model="codex", input="Hi.", store=False, extra_headers=key) for _ in "12"
    )

    assert (first.id != second.id, second.status) == (True, "completed")


def test_deleting_a_response_removes_its_text(server, responses, model):
    text = word()
    response = responses.create(model="codex", input=model.script(Say(text)), instructions=text)
    assert files_holding(server, text)

    body = server.http.delete(f"/v1/responses/{response.id}").json()

    assert (body["id"], body["object"], body["deleted"]) == (response.id, "response.deleted", True)
    await_gone(server, text)
    for operation in (responses.retrieve, responses.delete, responses.input_items.list):
        with refused(*GONE):
            operation(response.id)


def test_a_chain_goes_on_without_a_deleted_response(full_server, full_responses, model):
    responses, (before, text, later) = full_responses, (word(), word(), word())
    first = responses.create(model="codex", input=before)
    doomed = responses.create(
        model="codex",
        input=model.script(Say(text), text=text),
        instructions=text,
        previous_response_id=first.id,
    )
    last = responses.create(model="codex", input=later, previous_response_id=doomed.id)
    branch = responses.create(model="codex", input="Aside.", previous_response_id=doomed.id)
    compacted = responses.compact(model="codex", previous_response_id=branch.id)

    responses.delete(doomed.id)

    await_gone(full_server, text)
    for kept in (first, last, branch):
        assert responses.retrieve(kept.id) == kept
        *_, completed = responses.retrieve(kept.id, stream=True)
        assert completed.response.output == kept.output
    with refused(*GONE, "previous_response_id"):
        responses.create(model="codex", input="On.", previous_response_id=compacted.id)
    prompt = model.script(Say("ok"))
    responses.create(model="codex", input=prompt, previous_response_id=last.id)
    told = model.requests(prompt)[0].text
    assert (before in told, text in told, later in told) == (True, False, True)


def test_deleting_a_running_response_stops_it_and_frees_its_place(server, responses, model):
    text, gate = word(), Gate()
    first = responses.create(model="codex", input="One.")
    prompt = model.script(Say(text, gate))
    request = {"model": "codex", "previous_response_id": first.id}
    running = responses.create(**request, input=prompt, background=True)
    eventually(lambda: responses.retrieve(running.id).output_text)

    responses.delete(running.id)

    gate.open()
    await_gone(server, text)
    assert responses.create(**request, input="Two.").status == "completed"


def test_a_cli_that_is_busy_forgets_a_deleted_response_when_it_is_done(server, responses, model):
    text, gate = word(), Gate()
    first = responses.create(model="codex", input=text)
    prompt = model.script(gate, Say("Unharmed."))

    with responses.create(
        model="codex", input=prompt, previous_response_id=first.id, stream=True
    ) as stream:
        gate.wait()
        responses.delete(first.id)
        gate.open()
        *_, completed = stream

    assert completed.response.output_text == "Unharmed."
    await_gone(server, text)
