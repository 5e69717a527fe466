"""The HTTP routes."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, aclosing
from functools import partial

from agent_sandbox.handlers.call import Call, Frame, Json, JsonReply, Reply, Stream
from agent_sandbox.handlers.ignored import ignored_header
from agent_sandbox.handlers.responses.compaction import compaction_object, start_compaction
from agent_sandbox.handlers.responses.events import response_events
from agent_sandbox.handlers.responses.items import item_object, stored_window
from agent_sandbox.handlers.responses.objects import response_object
from agent_sandbox.handlers.responses.requests import read_request
from agent_sandbox.handlers.unimplemented import require
from agent_sandbox.handlers.wire import deleted, listing, marked
from agent_sandbox.runtime.domain.config import Feature
from agent_sandbox.runtime.domain.errors import NotFound
from agent_sandbox.runtime.domain.paging import page_of
from agent_sandbox.runtime.domain.records import Receipt
from agent_sandbox.runtime.responses.disconnects import Client
from agent_sandbox.runtime.responses.records import Response, Settings


async def agents_responses_create(call: Call) -> Reply:
    async def create(client: Client, receipt: Receipt | None) -> Response:
        return await responses.create(await read_request(call), client, receipt)

    responses = call.runtime.responses
    with ExitStack() as stack:
        response, is_new = await start_once(call, "responses", create, stack)
        if call.body.get("stream"):
            return Stream(
                _frames(call, response), _headers(response.settings), stack.pop_all().close
            )
        if not response.settings.background:
            response = await responses.ended(response)
        elif is_new:
            return _json(
                response.settings, response_object(call.runtime, response, [], queued=True)
            )
        return _json(response.settings, await _shown(call, response))


async def agents_responses_compact(call: Call) -> Reply:
    with ExitStack() as stack:
        response, _ = await start_once(call, "compactions", partial(start_compaction, call), stack)
        response = await call.runtime.responses.ended(response)
        return _json(response.settings, await compaction_object(call, response))


async def agents_responses_input_tokens(call: Call) -> Reply:
    why = "No tokenizer here matches the model, so read a response's usage. Estimates are off."
    require(call, Feature.HISTORY, why)
    request = await read_request(call)
    count = await call.runtime.responses.count_tokens(request)
    body = {"object": "response.input_tokens", "input_tokens": count}
    ignored = request.settings.ignored
    return _json(
        request.settings, marked(body, "none", "token_count_estimated", ignored_params=ignored)
    )


async def agents_responses_get(call: Call) -> Reply:
    response = await _named(call)
    if call.query.get("stream"):
        frames = _frames(call, response, call.query.get("starting_after", -1))
        return Stream(frames, on_close=await call.runtime.responses.hold(response))
    return await _shown(call, response)


async def agents_responses_input_items(call: Call) -> Json:
    page = page_of((await _named(call)).inputs, stored_window(call), lambda item: item.id)
    return listing(page, partial(item_object, call.runtime))


async def agents_responses_cancel(call: Call) -> Json:
    response = await _named(call)
    with ExitStack() as stack:
        stack.callback(await call.runtime.responses.hold(response))
        return await _shown(call, await call.runtime.responses.cancel(response))


async def agents_responses_delete(call: Call) -> Json:
    response = await _named(call)
    await call.runtime.responses.delete(response)
    return deleted(response.id, "response.deleted")


async def _named(call: Call) -> Response:
    return await call.runtime.responses.get(call.owner, call.path["response_id"])


async def start_once(
    call: Call,
    scope: str,
    start: Callable[[Client, Receipt | None], Awaitable[Response]],
    stack: ExitStack,
) -> tuple[Response, bool]:
    """The response, and whether this request made it. The client waits until `stack` is closed."""
    made: dict[str, Response] = {}

    async def action(receipt: Receipt | None) -> str:
        response = await start(client, receipt)
        made[response.id] = response
        return response.id

    responses, keyed = call.runtime.responses, "idempotency-key" in call.headers
    client = stack.enter_context(responses.client(call.has_left, retries=keyed))
    await responses.settled(call.owner, keyed)
    for _ in range(2):  # a key is free again if its unstored response has just gone
        if (id := await call.once(scope, action)) in made:
            return made[id], True
        if earlier := await responses.rejoin(client, call.owner, id):
            return earlier, False
    raise NotFound.resource(Response.NOUN)


async def _shown(call: Call, response: Response) -> Json:
    items, queued = await call.runtime.responses.output(response)
    return response_object(call.runtime, response, items, queued=queued)


async def _frames(call: Call, response: Response, after: int = -1) -> AsyncIterator[list[Frame]]:
    async with aclosing(response_events(call.runtime, response)) as batches:
        async for events in batches:
            yield [Frame(event) for event in events if event["sequence_number"] > after]


def _headers(settings: Settings) -> dict[str, str]:
    return ignored_header(settings.ignored)


def _json(settings: Settings, body: Json) -> JsonReply:
    return JsonReply(body, _headers(settings))
