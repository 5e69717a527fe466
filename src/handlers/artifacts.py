"""/v1/agents/sessions/{session_id}/artifacts"""

from agent_sandbox.handlers.call import Call, Json, Reply
from agent_sandbox.handlers.files import attachment
from agent_sandbox.handlers.sessions.objects import session_of
from agent_sandbox.handlers.wire import deleted, listing, marked, seconds
from agent_sandbox.runtime.workspaces.artifacts import Artifact


async def agents_artifacts_list(call: Call) -> Reply:
    environment_id = call.query.get("environment_id")
    page = call.runtime.artifacts.page(session_of(call).id, call.window, environment_id)
    return listing(page, _wire)


async def agents_artifacts_get(call: Call) -> Reply:
    return _wire(_artifact(call))


async def agents_artifacts_content(call: Call) -> Reply:
    artifact = _artifact(call)
    return await attachment(call.runtime.artifacts.path(artifact), artifact.path, Artifact.NOUN)


async def agents_artifacts_delete(call: Call) -> Reply:
    artifact = _artifact(call)
    call.runtime.artifacts.delete(artifact)
    body = deleted(artifact.id, "agent.session.artifact.deleted", "delete_removes_snapshot_only")
    return body | {"deleted_scope": "snapshot"}


def _artifact(call: Call) -> Artifact:
    return call.runtime.artifacts.get(call.owner, session_of(call).id, call.path["artifact_id"])


def _wire(artifact: Artifact) -> Json:
    body = {
        "id": artifact.id,
        "object": "agent.session.artifact",
        "session_id": artifact.session_id,
        "turn_id": artifact.turn_id,
        "environment_id": artifact.environment_id,
        "path": artifact.path,
        "size_bytes": artifact.size_bytes,
        "created_at": seconds(artifact.created_at),
    }
    return marked(
        body,
        "local_state",
        "snapshot_copy",
        "reported_paths_only" if artifact.reported_only else None,
        "delete_removes_snapshot_only",
    )
