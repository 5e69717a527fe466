"""Operations of the hosted API that have no local counterpart. Each 404 says why."""

from agent_sandbox.handlers.call import Call, Reply
from agent_sandbox.runtime.domain.errors import NotFound

_NO_EXECUTORS = (
    "No executor uses this path. With ABX_AGENTS_FEATURES=executors, "
    "start `codex exec-server --remote` on a session's environment.remote_url."
)


async def agents_cannot_responses_input_tokens(call: Call) -> Reply:
    raise _absent(
        "No tokenizer here matches the model that the CLI will call. "
        "Read the response's usage after the turn."
    )


async def agents_cannot_models_delete(call: Call) -> Reply:
    raise _absent(
        "There are no fine-tuned models here. DELETE /v1/agents/{agent_id} deletes a definition."
    )


async def agents_cannot_executor_registration(call: Call) -> Reply:
    raise _absent(_NO_EXECUTORS)


async def agents_cannot_executor_channel(call: Call) -> Reply:
    raise _absent(_NO_EXECUTORS)


def _absent(reason: str) -> NotFound:
    return NotFound("agents.not_implemented_locally", reason)
