"""POST /v1/responses/compact"""

from msgspec.structs import replace

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.responses.items import item_object
from agent_sandbox.handlers.responses.objects import usage_fields
from agent_sandbox.handlers.responses.requests import USER_FIELDS, ignored_params, read_request
from agent_sandbox.handlers.wire import marked
from agent_sandbox.runtime.adapters.adapter import Ability
from agent_sandbox.runtime.domain.content import Answer, Compaction, Usage
from agent_sandbox.runtime.domain.errors import Invalid, Refusal, Unavailable
from agent_sandbox.runtime.domain.records import Item, Receipt
from agent_sandbox.runtime.engine import as_written
from agent_sandbox.runtime.responses.disconnects import Client
from agent_sandbox.runtime.responses.records import InputItem, Request, Response


async def start_compaction(call: Call, client: Client, receipt: Receipt | None) -> Response:
    responses = call.runtime.responses
    if call.body.get("input"):
        request = await read_request(call)
        ignored = ignored_params(call.body, request.settings.agent, (*USER_FIELDS, "tools"))
        settings = replace(request.settings, ignored=ignored)
        return await responses.summarise(replace(request, settings=settings), client, receipt)
    previous_id = call.body["previous_response_id"]
    previous = await responses.previous(call.owner, previous_id)
    adapter = call.runtime.catalog[previous.settings.agent.adapter]
    if Ability.COMPACT not in adapter.abilities:
        message = f"The {adapter.id} adapter compacts only with `history` in ABX_AGENTS_FEATURES."
        raise Invalid("agents.compact_unsupported", message, "previous_response_id")
    ignored = ignored_params(call.body, previous.settings.agent, USER_FIELDS)
    if call.body.get("model") not in (None, previous.settings.model):
        ignored += ("model",)  # the SDK must send one, and the conversation's own does the work
    request = Request(
        owner=call.owner,
        settings=replace(
            previous.settings,
            background=False,
            tool_choice=None,
            ignored=ignored,
            conversation_id=None,
        ),
        inputs=(),
        previous=previous,
        previous_id=previous_id,
    )
    return await responses.compact(request, previous, client, receipt)


async def compaction_object(call: Call, response: Response) -> Json:
    """Of one that has ended. Raises if it gave no summary."""
    output = await call.runtime.responses.output(response)
    items = [replace(item, content=as_written(item, call.runtime.sealer)) for item in output.items]
    if response.ending != "completed" or (found := _summary(response, items)) is None:
        raise _why_not(response)
    id, summary = found
    body = {
        "id": response.id,
        "object": "response.compaction",
        "created_at": int(response.created_at),
        "output": [item_object(call.runtime, InputItem(summary, id=id))],
        "usage": usage_fields(response.usage or Usage()),  # the SDK allows no null here
    }
    return marked(
        body,
        "local_process",
        "summary_not_encrypted_compaction",
        "usage_adapter_best_effort",
        "history_cut" if response.history_cut else None,
        original_token_count=summary.tokens_before,
        new_token_count=summary.tokens_after,
    )


def _summary(response: Response, items: list[Item]) -> tuple[str, Compaction] | None:
    """The CLI's own if it held the conversation, and otherwise the answer that was asked for."""
    for item in reversed(items):
        match item.content:
            case Compaction() if response.parent_id:
                return item.id, item.content
            case Answer(text) if text.strip() and not response.parent_id:
                return item.id, Compaction(text)
    return None


def _why_not(response: Response) -> Refusal:
    failure, unknown = response.failure, "It was cancelled, or the model wrote no summary."
    message = f"The conversation was not compacted. {failure.message if failure else unknown}"
    if failure and response.parent_id and failure.code == "invalid_request":
        return Invalid("agents.nothing_to_compact", failure.message, "previous_response_id")
    if failure and failure.code in ("invalid_request", "context_length_exceeded"):
        return Invalid("agents.compact_failed", message)  # a retry would fail too
    return Unavailable("agents.compact_failed", message)
