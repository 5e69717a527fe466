"""The HTTP routes."""

from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, aclosing

import msgspec
from msgspec.structs import replace
from starlette.responses import Response as HttpResponse

from agent_sandbox.handlers.call import Call, Frame, Json, Reply, Stream
from agent_sandbox.handlers.responses.events import response_events
from agent_sandbox.handlers.responses.items import input_object
from agent_sandbox.handlers.responses.objects import compaction_object, response_object
from agent_sandbox.handlers.responses.requests import ignored_params, read_request
from agent_sandbox.handlers.wire import deleted, listing
from agent_sandbox.runtime.adapters.adapter import Ability
from agent_sandbox.runtime.domain.content import Compaction
from agent_sandbox.runtime.domain.errors import Invalid, Unavailable
from agent_sandbox.runtime.domain.paging import page_of
from agent_sandbox.runtime.responses.records import Request, Response


async def agents_responses_create(call: Call) -> Reply:
    responses = call.runtime.responses
    response = await _once(call, "responses", lambda: responses.start(read_request(call)))
    with ExitStack() as stack:
        stack.enter_context(responses.attended(response, "idempotency-key" in call.headers))
        if call.body.get("stream"):
            return Stream(_frames(call, response), _headers(response), stack.pop_all().close)
        if not response.settings.background:
            response = await responses.ended(response)
        return _json(response, _shown(call, response))


async def agents_responses_compact(call: Call) -> Reply:
    responses = call.runtime.responses
    response = await _once(call, "compactions", lambda: _start_compaction(call))
    with responses.attended(response, "idempotency-key" in call.headers):
        response = await responses.ended(response)
    for item in responses.output(response):
        if response.ending == "completed" and isinstance(item.content, Compaction):
            return _json(response, compaction_object(response, item.id, item.content))
    failure = response.failure
    if failure and failure.code == "invalid_request":
        raise Invalid("agents.nothing_to_compact", failure.message, "previous_response_id")
    cause = failure.message if failure else "It was cancelled."
    raise Unavailable("agents.compact_failed", f"The conversation was not compacted. {cause}")


async def agents_responses_get(call: Call) -> Reply:
    response = _named(call)
    if call.query.get("stream"):
        frames = _frames(call, response, call.query.get("starting_after", -1))
        return Stream(frames, on_close=call.runtime.responses.hold(response))
    return _shown(call, response)


async def agents_responses_input_items(call: Call) -> Json:
    items = [input_object(item) for item in _named(call).inputs]
    return listing(page_of(items, call.window, lambda item: item["id"]), lambda item: item)


async def agents_responses_cancel(call: Call) -> Json:
    response = _named(call)
    with ExitStack() as stack:
        stack.callback(call.runtime.responses.hold(response))
        return _shown(call, await call.runtime.responses.cancel(response))


async def agents_responses_delete(call: Call) -> Json:
    response = _named(call)
    await call.runtime.responses.delete(response)
    return deleted(response.id, "response.deleted")


def _named(call: Call) -> Response:
    return call.runtime.responses.get(call.owner, call.path["response_id"])


async def _once(call: Call, scope: str, start: Callable[[], Response]) -> Response:
    def action() -> tuple[str, str]:
        response = start()
        return response.session_id, response.id

    await call.runtime.responses.settled(call.owner, keyed="idempotency-key" in call.headers)
    return call.runtime.responses.made(call.owner, call.once(scope, action))


def _start_compaction(call: Call) -> Response:
    previous_id = call.body["previous_response_id"]
    previous = call.runtime.responses.previous(call.owner, previous_id)
    adapter = call.runtime.catalog[previous.settings.agent.adapter]
    if Ability.COMPACT not in adapter.abilities:
        message = f"The {adapter.id} adapter compacts only with `history` in ABX_AGENTS_FEATURES."
        raise Invalid("agents.compact_unsupported", message, "previous_response_id")
    ignored = ignored_params(call.body)
    if call.body.get("model") not in (None, previous.settings.model):
        ignored += ("model",)  # the SDK must send one, and the conversation's own does the work
    request = Request(
        owner=call.owner,
        settings=replace(previous.settings, background=False, ignored=ignored),
        inputs=(),
        previous=previous,
        previous_id=previous_id,
    )
    return call.runtime.responses.compact(request, previous)


def _shown(call: Call, response: Response) -> Json:
    responses = call.runtime.responses
    items, queued = responses.output(response), responses.is_queued(response)
    return response_object(call.runtime, response, items, queued=queued)


async def _frames(call: Call, response: Response, after: int = -1) -> AsyncIterator[list[Frame]]:
    async with aclosing(response_events(call.runtime, response)) as batches:
        async for events in batches:
            yield [Frame(event) for event in events if event["sequence_number"] > after]


def _headers(response: Response) -> dict[str, str]:
    ignored = response.settings.ignored
    return {"X-Agent-Sandbox-Ignored-Params": ", ".join(ignored)} if ignored else {}


def _json(response: Response, body: Json) -> HttpResponse:
    return HttpResponse(
        msgspec.json.encode(body), headers=_headers(response), media_type="application/json"
    )
