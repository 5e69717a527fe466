"""A turn that reaches no model, and takes much of the cost out of a spare's first real one.

Codex 0.177 makes two of its databases, and much else, only when a thread is first saved.
"""

import asyncio

from agent_sandbox.runtime.adapters.rpc import Json, Rpc

_NOWHERE = {
    "name": "Nowhere",
    "base_url": "http://127.0.0.1:0",  # nothing can listen on this port
    "request_max_retries": 0,
    "stream_max_retries": 0,
}
_THREAD = {
    "cwd": "/",  # Codex remembers a directory's skills, and the workspace is still empty
    "model": "dry-run",
    "modelProvider": "nowhere",
    "config": {"model_providers.nowhere": _NOWHERE},
}


async def dry_run(rpc: Rpc) -> None:
    """Leaves no thread, and no file open in the directory that stands in for the home."""
    ended = asyncio.Future[None]()

    def receive(method: str, params: Json) -> None:
        if method == "turn/completed":
            ended.set_result(None)

    rpc.receive = receive
    thread = {"threadId": (await rpc.request("thread/start", _THREAD))["thread"]["id"]}
    await rpc.request("turn/start", thread | {"input": [{"type": "text", "text": "Dry run."}]})
    await rpc.outlive(ended)
    await rpc.request("thread/delete", thread)
