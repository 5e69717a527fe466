"""What changes when Codex's commands and file edits run in a `codex exec-server`."""

from agent_sandbox.runtime.adapters.adapter import Plan, Remote
from agent_sandbox.runtime.adapters.rpc import Json, Rpc, RpcError
from agent_sandbox.runtime.domain.errors import TurnFailed

NAME = "remote"
"""Codex's own name for the executor. It then has no environment on the server's machine."""

# Commands inherit the executor's variables, which hold the key that it registered with.
_KEYS = ["CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_*API_KEY", "ABX_*"]


def variables(plan: Plan) -> dict[str, str]:
    """For the CLI's process. They lead to the gateway, and reach no command."""
    if plan.remote is None:
        return {}
    return {
        "CODEX_EXEC_SERVER_NOISE_REGISTRY_URL": plan.grant.executor_url,
        "CODEX_EXEC_SERVER_NOISE_ENVIRONMENT_ID": plan.remote.environment_id,
        "CODEX_EXEC_SERVER_NOISE_AUTH_TOKEN": plan.grant.token,
    }


def options(plan: Plan) -> Json:
    """The caller confines the executor, and its commands keep the HOME that they have there."""
    return {
        "sandbox_mode": "danger-full-access",
        "shell_environment_policy.set": dict(plan.env),
        "shell_environment_policy.exclude": _KEYS,
    }


def selection(remote: Remote) -> Json:
    """For `thread/start` and each `turn/start`, since a resume forgets it."""
    return {"environments": [{"environmentId": NAME, "cwd": remote.directory}]}


def capability_roots(remote: Remote) -> Json:
    """For `thread/start`."""
    roots = [
        {
            "id": f"root-{n}",
            "location": {"type": "environment", "environmentId": NAME, "path": path},
        }
        for n, path in enumerate(remote.capability_directories)
    ]
    return {"selectedCapabilityRoots": roots}


async def require_answer(rpc: Rpc) -> None:
    """Codex 0.177 would run a turn without its executor, and call it completed."""
    try:
        await rpc.request("environment/info", {"environmentId": NAME})
    except RpcError as error:
        message = f"Codex cannot use the executor: {error.text[:2000]}"
        raise TurnFailed("sandbox_error", message) from error
